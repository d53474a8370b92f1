#pragma once

#include <opflow/backends/opencl/command_queue.hpp>
#include <opflow/scheduler/staging.hpp>

namespace opflow::opencl {

/// With `copies_aside` it copies on a queue of its own, which lets a GPU run kernels
/// meanwhile. A CPU device has no other engine, and would copy only after those kernels.
std::unique_ptr<StagingBuffer> make_staging_buffer(const CommandQueue& work, std::size_t bytes,
                                                   bool copies_aside);

}  // namespace opflow::opencl
