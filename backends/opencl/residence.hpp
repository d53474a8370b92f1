// What the backend makes for its mesh.
#pragma once

#include <opflow/backends/opencl/command_queue.hpp>
#include <opflow/backends/opencl/mapping.hpp>
#include <opflow/scheduler/conversion.hpp>
#include <opflow/scheduler/staging.hpp>

namespace opflow::opencl {

/// One mesh on one device: what the backend and its tasks share.
struct Residence {
  CommandQueue& processor;
  const Space& space;
  Mapping mapping;
  /// By block.
  std::vector<const ReferenceElement*> elements = space.reference_elements();
  std::vector<std::unique_ptr<Buffer>> links = {};
};

/// Generates the kernel's source. It is built, with its constants, by Task::build().
std::unique_ptr<Task> make_task(const Residence& residence, const kernel::Kernel& kernel,
                                const std::vector<int>& replaces);

/// Its kernel does not depend on the mesh.
std::unique_ptr<Converter> make_converter(Processor& processor, Conversion conversion, bool like_a_gpu);

/// With `copies_aside` it copies on a queue of its own, which lets a GPU run kernels
/// meanwhile. A CPU device has no other engine, and would copy only after those kernels.
std::unique_ptr<StagingBuffer> make_staging_buffer(const CommandQueue& work, std::size_t bytes,
                                                   bool copies_aside);

}  // namespace opflow::opencl
