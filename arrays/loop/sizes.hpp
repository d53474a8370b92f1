// The values of a kernel's parameters at one call, and what follows from them.
#pragma once

#include <opflow/arrays/loop/storage.hpp>

namespace opflow::loop {

/// By variable, with the axes of a short vector last. An extent that is not known is negative.
using GivenExtents = std::map<std::string, Extents>;

/// The values that `given` and the extents allow. Throws an InputError at one that fits none.
Set possible_parameters(const Nest& nest, const LoopParameters& given, const GivenExtents& extents);

/// The one value of each. Throws an InputError unless the assumptions hold and all accesses are in bounds.
LoopParameters solve_parameters(const Nest& nest, const LoopParameters& given, const GivenExtents& extents);

/// Its own, and then those of `entry`.
Extents extents_at(const Variable& variable, const LoopParameters& values, const Shape& entry = {});

/// Bounds on the magnitudes of all indices and parameters, and of the parts of subscripts too.
struct Magnitudes {
  double integers = 0;
  double subscripts = 0;
  /// Of each index and parameter.
  std::map<std::string, double> by_name;
};
Magnitudes magnitudes_at(const Nest& nest, const LoopParameters& values);

/// Whether a call sees what the variable held before: by reading it, or by leaving some of it.
bool needs_contents(const Nest& nest, const Variable& variable, const LoopParameters& values);

}  // namespace opflow::loop
