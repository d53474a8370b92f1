#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::opencl {

/// The name of every generated kernel.
constexpr const char* kEntryPoint = "run";

/// The only place that knows the syntax of OpenCL C.
std::string print(const code::Procedure& procedure);

}  // namespace opflow::opencl
