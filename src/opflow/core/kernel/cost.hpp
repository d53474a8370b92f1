#pragma once

#include <opflow/core/kernel/kernel.hpp>

namespace opflow::kernel {

/// What a kernel's graph asks for, whatever a backend makes of it.
struct Cost {
  /// Each component that is read or written, once, and a link of four bytes for each face if neighbours
  /// are read. Their values are taken to come from a cache.
  double bytes = 0;
  /// One for each pointwise operation on real numbers, and two for each matrix entry that is not zero.
  double flops = 0;
};

Cost cost(const Kernel& kernel, const ReferenceElement& element, std::int64_t elements);

}  // namespace opflow::kernel
