#include <opflow/backends/opencl/read_back.hpp>

#include <bit>

namespace opflow::opencl {
namespace {

constexpr std::size_t kSlotBytes = 512;
constexpr std::size_t kSlots = 256;
/// Larger ones hold the values of receivers, for the few steps that the host is ahead.
constexpr std::size_t kLargeSlots = 16;
constexpr std::size_t kLargestSlot = std::size_t{1} << 20;
constexpr std::size_t kStagingBytes = std::size_t{4} << 20;

}  // namespace

struct ReadBack::PinnedSlots : PinnedMemory {
  PinnedSlots(const cl::CommandQueue& on, std::size_t count, std::size_t bytes)
      : PinnedMemory(on, count * bytes) {
    for (std::size_t slot = 0; slot < count; ++slot) idle.push_back(memory + slot * bytes);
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

ReadBack::ReadBack(const CommandQueue& processor) : processor_(processor) { slots_for(0); }

const std::shared_ptr<ReadBack::PinnedSlots>& ReadBack::slots_for(std::size_t bytes) {
  const std::size_t each = bytes > kLargestSlot ? kSlotBytes : std::max(std::bit_ceil(bytes), kSlotBytes);
  return pinned_.get(each, [&] {
    return std::make_shared<PinnedSlots>(processor_.queue().queue, each == kSlotBytes ? kSlots : kLargeSlots,
                                         each);
  });
}

std::unique_ptr<ReadBack::Copy> ReadBack::start(const cl::Buffer& buffer, std::size_t bytes) {
  std::shared_ptr<std::byte> memory;
  const std::shared_ptr<PinnedSlots> slots = slots_for(bytes);
  if (const std::scoped_lock lock(slots->mutex); bytes <= kLargestSlot && !slots->idle.empty()) {
    memory = {slots->idle.back(), [slots](std::byte* slot) {
                const std::scoped_lock returning(slots->mutex);
                slots->idle.push_back(slot);
              }};
    slots->idle.pop_back();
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
