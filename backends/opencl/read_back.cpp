#include <opflow/backends/opencl/read_back.hpp>

namespace opflow::opencl {
namespace {

constexpr std::size_t kSlotBytes = 512;
constexpr std::size_t kSlots = 256;
constexpr std::size_t kStagingBytes = std::size_t{4} << 20;

}  // namespace

struct ReadBack::PinnedSlots : PinnedMemory {
  explicit PinnedSlots(const cl::CommandQueue& on) : PinnedMemory(on, kSlots * kSlotBytes) {
    for (std::size_t slot = 0; slot < kSlots; ++slot) idle.push_back(memory + slot * kSlotBytes);
  }

  std::mutex mutex;
  std::vector<std::byte*> idle;
};

ReadBack::Copy::~Copy() {
  if (arrival_()) clWaitForEvents(1, &arrival_());
}

const void* ReadBack::Copy::wait() const {
  arrival_.wait();
  return memory_.get();
}

ReadBack::ReadBack(const CommandQueue& processor)
    : processor_(processor), pinned_(std::make_shared<PinnedSlots>(processor.queue().queue)) {}

std::unique_ptr<ReadBack::Copy> ReadBack::start(const cl::Buffer& buffer, std::size_t bytes) {
  std::shared_ptr<std::byte> memory;
  if (const std::scoped_lock lock(pinned_->mutex); bytes <= kSlotBytes && !pinned_->idle.empty()) {
    memory = {pinned_->idle.back(), [slots = pinned_](std::byte* slot) {
                const std::scoped_lock returning(slots->mutex);
                slots->idle.push_back(slot);
              }};
    pinned_->idle.pop_back();
  }
  if (!memory) memory = {new std::byte[bytes], std::default_delete<std::byte[]>()};
  auto copy = std::make_unique<Copy>(std::move(memory));
  processor_.queue()->enqueueReadBuffer(buffer, CL_FALSE, 0, bytes, copy->memory_.get(), nullptr,
                                        &copy->arrival_);
  return copy;
}

void ReadBack::copy_aside(const cl::Buffer& buffer, std::span<std::byte> to) {
  const std::scoped_lock lock(copying_aside_);
  if (!staging_)
    staging_ = std::make_shared<PinnedMemory>(
        cl::CommandQueue(processor_.driver().context(), processor_.driver().device()), kStagingBytes);
  for (std::size_t first = 0; first < to.size(); first += kStagingBytes) {
    const std::size_t bytes = std::min(kStagingBytes, to.size() - first);
    staging_->queue.enqueueReadBuffer(buffer, CL_TRUE, first, bytes, staging_->memory);
    std::copy_n(staging_->memory, bytes, &to[first]);
  }
}

}  // namespace opflow::opencl
