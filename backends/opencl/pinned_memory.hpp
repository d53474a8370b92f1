#pragma once

#include <opflow/backends/opencl/driver.hpp>

namespace opflow::opencl {

/// Host memory that a device copies to and from at full speed, and without holding up the driver.
struct PinnedMemory {
  PinnedMemory(cl::CommandQueue on, std::size_t bytes)
      : queue(std::move(on)),
        buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_ALLOC_HOST_PTR, bytes),
        memory(static_cast<std::byte*>(
            queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes))) {}
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory() {
    clEnqueueUnmapMemObject(queue(), buffer(), memory, 0, nullptr, nullptr);
    clFinish(queue());
  }

  cl::CommandQueue queue;
  cl::Buffer buffer;
  std::byte* memory;
};

}  // namespace opflow::opencl
