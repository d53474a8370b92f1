#include <opflow/backends/opencl/pinned_memory.hpp>
#include <opflow/backends/opencl/residence.hpp>

namespace opflow::opencl {
namespace {

class PinnedStagingBuffer : public StagingBuffer {
 public:
  PinnedStagingBuffer(const CommandQueue& work, std::size_t bytes, bool copies_aside)
      : driver_(work.driver()),
        work_(work),
        bytes_(bytes),
        copies_aside_(copies_aside),
        buffer_(cl::Buffer(driver_.context(), CL_MEM_READ_WRITE, bytes)),
        twin_(copies_aside ? cl::CommandQueue(driver_.context(), driver_.device()) : work.queue().queue,
              bytes) {
    work_.queue()->enqueueFillBuffer(buffer_.memory, cl_uchar{0}, 0,
                                     bytes);  // The gaps in a message are sent too.
  }

  /// An upload may be under way on a queue that has replaced the twin's.
  ~PinnedStagingBuffer() override { clFinish(work_.queue()->get()); }

  bool shares_cores() const override { return !driver_.traits().is_gpu; }
  Buffer& buffer() override { return buffer_; }
  std::span<std::byte> memory() override { return {twin_.memory, bytes_}; }

  std::unique_ptr<Event> download(std::size_t bytes) override {
    return driver_.checked([&] {
      const CommandQueue::Lease work = work_.queue();
      const cl::CommandQueue& queue = copies_aside_ ? twin_.queue : work.queue;
      std::vector<cl::Event> before;
      if (copies_aside_) {
        work->enqueueMarkerWithWaitList(nullptr, &before.emplace_back());
        work->flush();
      }
      cl::Event downloaded;
      queue.enqueueReadBuffer(buffer_.memory, CL_FALSE, 0, bytes, twin_.memory, &before, &downloaded);
      queue.flush();
      return std::make_unique<DeviceEvent>(driver_, downloaded);
    });
  }

  void upload(std::size_t first) override {
    driver_.checked([&] {
      cl::Event uploaded;
      (copies_aside_ ? twin_.queue : work_.queue().queue)
          .enqueueWriteBuffer(buffer_.memory, CL_FALSE, first, bytes_ - first, twin_.memory + first, nullptr,
                              &uploaded);
      // Only an event orders it before another queue's work. A blocking write may return before it is done.
      if (copies_aside_) uploaded.wait();
    });
  }

 private:
  Driver& driver_;
  const CommandQueue& work_;
  std::size_t bytes_;
  bool copies_aside_;
  DeviceBuffer buffer_;
  PinnedMemory twin_;
};

}  // namespace

std::unique_ptr<StagingBuffer> make_staging_buffer(const CommandQueue& work, std::size_t bytes,
                                                   bool copies_aside) {
  return work.driver().checked(
      [&] { return std::make_unique<PinnedStagingBuffer>(work, bytes, copies_aside); });
}

}  // namespace opflow::opencl
