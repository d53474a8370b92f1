#pragma once

#include <opflow/backends/opencl/command_queue.hpp>
#include <opflow/backends/opencl/mapping.hpp>

namespace opflow::opencl {

/// One mesh on one device: what the backend and its tasks share.
struct Residence {
  CommandQueue& processor;
  const Space& space;
  Mapping mapping;
  std::unique_ptr<Buffer> links = {};
};

/// Generates the kernel's source. It is built, with its constants, by Task::build().
std::unique_ptr<Task> make_task(const Residence& residence, const kernel::Kernel& kernel,
                                const std::vector<int>& replaces);

}  // namespace opflow::opencl
