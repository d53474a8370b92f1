#include <opflow/scheduler/runtime.hpp>

#include <opflow/core/base/error.hpp>

namespace opflow {

std::shared_ptr<Buffer> Runtime::acquire(std::size_t bytes) {
  std::unique_ptr<Buffer> buffer = take_idle(bytes);
  if (!buffer) buffer = allocate(bytes);
  return {buffer.release(), [self = shared_from_this(), bytes](Buffer* released) {
            const std::scoped_lock lock(self->mutex_);
            self->idle_[bytes].emplace_back(released);
          }};
}

std::shared_ptr<Buffer> Runtime::upload(const ArrayType& type, std::span<const double> values) {
  auto buffer = acquire(backend_->bytes(type));
  backend_->write(*buffer, type, values);
  return buffer;
}

void Runtime::trim() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [bytes, buffers] : idle_) held_bytes_ -= bytes * buffers.size();
  idle_.clear();
}

std::unique_ptr<Buffer> Runtime::take_idle(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  auto& fitting = idle_[bytes];
  if (fitting.empty()) return nullptr;
  std::unique_ptr<Buffer> buffer = std::move(fitting.back());
  fitting.pop_back();
  return buffer;
}

std::unique_ptr<Buffer> Runtime::allocate(std::size_t bytes) {
  std::unique_ptr<Buffer> buffer;
  try {
    buffer = backend_->allocate(bytes);
  } catch (const RunError&) {
    trim();
    buffer = backend_->allocate(bytes);
  }
  const std::scoped_lock lock(mutex_);
  held_bytes_ += bytes;
  ++counts_.allocations;
  counts_.peak_bytes = std::max<std::int64_t>(counts_.peak_bytes, held_bytes_);
  return buffer;
}

}  // namespace opflow
