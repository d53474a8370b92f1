#include <opflow/backends/opencl/staging_buffer.hpp>

#include <opflow/backends/opencl/command_queue.hpp>
#include <opflow/backends/opencl/pinned_memory.hpp>

namespace opflow::opencl {
namespace {

class PinnedStagingBuffer : public StagingBuffer {
 public:
  PinnedStagingBuffer(Driver& driver, const cl::CommandQueue& work, std::size_t bytes, bool copies_aside)
      : driver_(driver),
        work_(work),
        bytes_(bytes),
        copies_aside_(copies_aside),
        buffer_(cl::Buffer(driver.context(), CL_MEM_READ_WRITE, bytes)),
        twin_(copies_aside ? cl::CommandQueue(driver.context(), driver.device()) : work, bytes) {
    work_.enqueueFillBuffer(buffer_.memory, cl_uchar{0}, 0, bytes);  // The gaps in a message are sent too.
  }

  bool shares_cores() const override { return !driver_.traits().is_gpu; }
  Buffer& buffer() override { return buffer_; }
  std::span<std::byte> memory() override { return {twin_.memory, bytes_}; }

  std::unique_ptr<Event> download(std::size_t bytes) override {
    return driver_.checked([&] {
      std::vector<cl::Event> before;
      if (copies_aside_) {
        work_.enqueueMarkerWithWaitList(nullptr, &before.emplace_back());
        work_.flush();
      }
      cl::Event downloaded;
      twin_.queue.enqueueReadBuffer(buffer_.memory, CL_FALSE, 0, bytes, twin_.memory, &before, &downloaded);
      twin_.queue.flush();
      return std::make_unique<DeviceEvent>(driver_, downloaded);
    });
  }

  void upload(std::size_t first) override {
    driver_.checked([&] {
      cl::Event uploaded;
      twin_.queue.enqueueWriteBuffer(buffer_.memory, CL_FALSE, first, bytes_ - first, twin_.memory + first,
                                     nullptr, &uploaded);
      // Only an event orders it before another queue's work. A blocking write may return before it is done.
      if (copies_aside_) uploaded.wait();
    });
  }

 private:
  Driver& driver_;
  cl::CommandQueue work_;
  std::size_t bytes_;
  bool copies_aside_;
  DeviceBuffer buffer_;
  PinnedMemory twin_;
};

}  // namespace

std::unique_ptr<StagingBuffer> make_staging_buffer(Driver& driver, const cl::CommandQueue& queue,
                                                   std::size_t bytes, bool copies_aside) {
  return driver.checked(
      [&] { return std::make_unique<PinnedStagingBuffer>(driver, queue, bytes, copies_aside); });
}

}  // namespace opflow::opencl
