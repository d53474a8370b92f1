#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::opencl {

/// The name of every generated kernel.
constexpr const char* kEntryPoint = "run";

struct Source {
  std::string text;
  std::string options;
};

/// The only place that knows the syntax of OpenCL C.
Source print(const code::Procedure& procedure);

}  // namespace opflow::opencl
