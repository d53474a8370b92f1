#pragma once

#include <opflow/backends/opencl/command_queue.hpp>
#include <opflow/backends/opencl/mapping.hpp>

namespace opflow::opencl {

/// One mesh on one device: what the backend and its tasks share.
struct Residence {
  Driver& driver;
  Space space;
  Mapping mapping;
  CommandQueue& processor;
  DeviceBuffer links;

  template <class T>
  cl::Buffer constant_buffer(std::vector<T> values) const {
    return {driver.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T),
            values.data()};
  }
};

/// Generates the kernel's source. It is built, with its constants, by Task::build().
std::unique_ptr<Task> make_task(const Residence& residence, const kernel::Kernel& kernel,
                                const std::vector<int>& replaces);

}  // namespace opflow::opencl
