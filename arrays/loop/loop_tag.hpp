// The choices that a loop kernel's transformations take.
#pragma once

#include <cstdint>

namespace opflow {

/// How a loop runs. Neighbouring work-items differ on the axis Local0.
enum class LoopTag : std::uint8_t {
  Sequential,
  Unroll,
  Vector,  ///< Its 2, 4, 8 or 16 iterations are the lanes of short vectors.
  Group0,  ///< An iteration for each work-group along an axis.
  Group1,
  Group2,
  Local0,  ///< An iteration for each work-item of a group along an axis.
  Local1,
  Local2,
};

/// Splitting by 4 makes a[i] into a[i // 4, i % 4] in C order, and into a[i % 4, i // 4] in Fortran order.
enum class AxisOrder : std::uint8_t { C, Fortran };

}  // namespace opflow
