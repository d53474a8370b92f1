// Interval arithmetic: what a pointwise function can give for all operands within bounds.
#pragma once

#include <algorithm>
#include <cmath>

#include <opflow/core/kernel/graph.hpp>

namespace opflow::kernel {

/// Bounds hold up to rounding. Those of a bool are 0 or 1, and both are NaN where no value is defined.
struct Interval {
  double lower = 0;
  double upper = 0;

  bool is_point() const { return !(lower < upper); }
  double width() const { return is_point() ? 0 : upper - lower; }
  /// Whether it has values on both sides of 0.
  bool straddles_zero() const { return lower < 0 && upper > 0; }
  double least_magnitude() const { return std::max({lower, -upper, 0.0}); }
  double largest_magnitude() const { return std::max(-lower, upper); }
};

Interval bounds(Function f, Interval a, Interval b = {}, Interval c = {});
/// Of a constant or a pointwise value. `known` has those of its operands, by id.
Interval bounds(const Value& value, std::span<const Interval> known);

/// Whether it can jump while its operands change smoothly.
bool takes_steps(const Value& value);

}  // namespace opflow::kernel
