// The choices that a loop kernel's transformations take.
#pragma once

#include <cstdint>

#include <opflow/core/base/export.hpp>

OPFLOW_BEGIN_API

/// How a loop runs. Neighbouring work-items differ along the axis Local0.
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

/// In C order, the inner axis comes last. So splitting by 4 turns a[i] into a[i // 4, i % 4], and in Fortran
/// order into a[i % 4, i // 4].
enum class AxisOrder : std::uint8_t { C, Fortran };

OPFLOW_END_API
