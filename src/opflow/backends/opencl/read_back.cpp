#include <opflow/backends/opencl/read_back.hpp>

namespace opflow::opencl {
namespace {

constexpr std::size_t kSlotBytes = 512;
constexpr std::size_t kSlots = 256;

}  // namespace

struct ReadBack::PinnedSlots {
  PinnedSlots(const cl::Context& context, cl::CommandQueue on)
      : queue(std::move(on)),
        buffer(context, CL_MEM_ALLOC_HOST_PTR, kSlots * kSlotBytes),
        memory(static_cast<std::byte*>(
            queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, kSlots * kSlotBytes))) {
    for (std::size_t slot = 0; slot < kSlots; ++slot) idle.push_back(memory + slot * kSlotBytes);
  }
  PinnedSlots(const PinnedSlots&) = delete;
  PinnedSlots& operator=(const PinnedSlots&) = delete;
  ~PinnedSlots() {
    clEnqueueUnmapMemObject(queue(), buffer(), memory, 0, nullptr, nullptr);
    clFinish(queue());
  }

  cl::CommandQueue queue;
  cl::Buffer buffer;
  std::byte* memory;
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

ReadBack::ReadBack(const cl::Context& context, const cl::CommandQueue& queue)
    : queue_(queue), pinned_(std::make_shared<PinnedSlots>(context, queue)) {}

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
  queue_.enqueueReadBuffer(buffer, CL_FALSE, 0, bytes, copy->memory_.get(), nullptr, &copy->arrival_);
  return copy;
}

}  // namespace opflow::opencl
