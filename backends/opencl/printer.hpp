#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::opencl {

/// The name of every generated kernel.
constexpr const char* kEntryPoint = "run";

struct Source {
  std::string text;
  std::string options;
};

/// Only this and its prelude know OpenCL C.
Source print(const code::Procedure& procedure);

/// An image has four 32-bit channels, the one format for raw bits that every device with images must have.
constexpr std::size_t kPixelBytes = 16;

}  // namespace opflow::opencl
