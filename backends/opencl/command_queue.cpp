#include <opflow/backends/opencl/command_queue.hpp>

#include <opflow/backends/opencl/device_kernel.hpp>

namespace opflow::opencl {

void CommandQueue::keep_times() {
  std::call_once(keeps_times_, [&] {
    const std::scoped_lock lock(replacing_);
    queue_.finish();
    queue_ = cl::CommandQueue(driver_.context(), driver_.device(), CL_QUEUE_PROFILING_ENABLE);
  });
}

void CommandQueue::rest() noexcept {
  clFinish(queue()->get());
  const std::scoped_lock lock(launch_state_.mutex);
  launch_state_.bundle = launch_state_.private_arrays = cl::Buffer();
}

std::unique_ptr<Buffer> CommandQueue::allocate(std::size_t bytes) {
  const std::size_t pixels = std::max<std::size_t>((bytes + kPixelBytes - 1) / kPixelBytes, 1);
  return driver_.checked([&] {
    return std::make_unique<DeviceBuffer>(
        cl::Buffer(driver_.context(), CL_MEM_READ_WRITE, pixels * kPixelBytes));
  });
}

void CommandQueue::write(Buffer& buffer, std::size_t offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  driver_.checked(
      [&] { queue()->enqueueWriteBuffer(memory_of(buffer), CL_TRUE, offset, bytes.size(), bytes.data()); });
}

void CommandQueue::read(const Buffer& buffer, std::size_t offset, std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  driver_.checked(
      [&] { queue()->enqueueReadBuffer(memory_of(buffer), CL_TRUE, offset, bytes.size(), bytes.data()); });
}

std::string CommandQueue::source(const code::Procedure& procedure) const {
  return DeviceKernel(*this, procedure).source().text;
}

std::unique_ptr<Loaded> CommandQueue::load(const code::Procedure& procedure) {
  check_limits(procedure, traits(), driver_.name());
  auto kernel = std::make_unique<DeviceKernel>(*this, procedure);
  kernel->build();
  return kernel;
}

std::unique_ptr<Event> CommandQueue::mark() {
  return driver_.checked([&] {
    cl::Event event;
    queue()->enqueueMarkerWithWaitList(nullptr, &event);
    queue()->flush();
    return std::make_unique<DeviceEvent>(driver_, event);
  });
}

}  // namespace opflow::opencl
