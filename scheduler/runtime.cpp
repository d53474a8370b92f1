#include <opflow/scheduler/runtime.hpp>

#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/scheduler/halo_exchange.hpp>

namespace opflow {
namespace {

/// Why the arrays do not fit; empty if they do.
std::string shortage(const Capacity& memory, std::size_t total, std::size_t largest) {
  const auto text = [](auto bytes) { return size_text(static_cast<double>(bytes)); };
  if (std::cmp_greater(total, memory.total))
    return fmt::format("{} of memory are needed, but the device has {}", text(total), text(memory.total));
  if (std::cmp_greater(largest, memory.largest_buffer))
    return fmt::format("an array of {} is needed, but the device's limit for one is {}", text(largest),
                       text(memory.largest_buffer));
  return {};
}

}  // namespace

Runtime::Runtime(Space space, std::unique_ptr<Backend> backend)
    : space_(std::move(space)),
      backend_(std::move(backend)),
      halo_exchange_(space_.mesh.communicator().size() > 1 ? std::make_unique<HaloExchange>(space_, *backend_)
                                                           : nullptr) {}

Runtime::~Runtime() = default;

void Runtime::require(std::size_t total, std::size_t largest) const {
  if (const std::string cause = shortage(backend_->processor().capacity(), total, largest); !cause.empty())
    throw InputError(
        fmt::format("{} elements of order {}", space_.mesh.element_count(), space_.element.order), cause,
        kUseLessMemory);
}

std::shared_ptr<Buffer> Runtime::acquire(std::size_t bytes) {
  std::unique_ptr<Buffer> buffer = take_idle(bytes);
  if (!buffer) buffer = allocate(bytes);
  return {buffer.release(), [self = shared_from_this(), bytes](Buffer* released) {
            self->take_back(std::unique_ptr<Buffer>(released), bytes);
          }};
}

void Runtime::take_back(std::unique_ptr<Buffer> buffer, std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  try {
    idle_[bytes].push_back(std::move(buffer));
  } catch (const std::bad_alloc&) {
    held_bytes_ -= bytes;
  }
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

/// Systems and drivers promise more than they have, and kill the process when it comes to use it.
std::unique_ptr<Buffer> Runtime::allocate_within_memory(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (const std::string cause = shortage(backend_->processor().capacity(), held_bytes_ + bytes, bytes);
      !cause.empty())
    throw RunError("out of memory", cause, kUseLessMemory);
  return backend_->processor().allocate(bytes);
}

std::unique_ptr<Buffer> Runtime::allocate(std::size_t bytes) {
  std::unique_ptr<Buffer> buffer;
  try {
    buffer = allocate_within_memory(bytes);
  } catch (const RunError&) {
    trim();
    buffer = allocate_within_memory(bytes);
  }
  const std::scoped_lock lock(mutex_);
  held_bytes_ += bytes;
  ++counts_.allocations;
  counts_.peak_bytes = std::max<std::int64_t>(counts_.peak_bytes, held_bytes_);
  return buffer;
}

}  // namespace opflow
