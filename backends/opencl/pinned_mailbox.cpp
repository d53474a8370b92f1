#include <opflow/backends/opencl/pinned_mailbox.hpp>

#include <opflow/backends/opencl/command_queue.hpp>
#include <opflow/backends/opencl/pinned_memory.hpp>

namespace opflow::opencl {
namespace {

class PinnedMailbox : public Mailbox {
 public:
  PinnedMailbox(Driver& driver, const cl::CommandQueue& work, std::size_t bytes, bool copies_aside)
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

  std::unique_ptr<Event> fetch(std::size_t bytes) override {
    return driver_.checked([&] {
      std::vector<cl::Event> before;
      if (copies_aside_) {
        work_.enqueueMarkerWithWaitList(nullptr, &before.emplace_back());
        work_.flush();
      }
      cl::Event fetched;
      twin_.queue.enqueueReadBuffer(buffer_.memory, CL_FALSE, 0, bytes, twin_.memory, &before, &fetched);
      twin_.queue.flush();
      return std::make_unique<DeviceEvent>(driver_, fetched);
    });
  }

  void deliver(std::size_t first) override {
    driver_.checked([&] {
      cl::Event delivered;
      twin_.queue.enqueueWriteBuffer(buffer_.memory, CL_FALSE, first, bytes_ - first, twin_.memory + first,
                                     nullptr, &delivered);
      // Only an event orders it before another queue's work. A blocking write may return before it is done.
      if (copies_aside_) delivered.wait();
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

std::unique_ptr<Mailbox> make_mailbox(Driver& driver, const cl::CommandQueue& queue, std::size_t bytes,
                                      bool copies_aside) {
  return driver.checked([&] { return std::make_unique<PinnedMailbox>(driver, queue, bytes, copies_aside); });
}

}  // namespace opflow::opencl
