#pragma once

#include <opflow/scheduler/backend.hpp>

namespace opflow {

/// Runs unfused instructions in plain loops on TBB: the oracle for generated kernels, and the fallback
/// where there is no OpenCL.
std::unique_ptr<Backend> make_host_backend(Processor& processor, const Space& space);

}  // namespace opflow
