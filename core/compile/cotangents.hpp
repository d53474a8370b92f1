// What a reverse sweep knows of one value: how much the weighted results gain as it grows.
#pragma once

#include <opflow/core/compile/workspace.hpp>

namespace opflow {

/// One side of a choice.
struct Branch {
  Id condition;
  bool taken;
  bool operator==(const Branch&) const = default;
};

/// Outside these branches a cotangent is zero. They are applied as late as possible, since a slope in a
/// branch that did not run may be infinite, and 0 × ∞ is not 0.
using Mask = std::vector<Branch>;

struct Cotangent {
  Id value;
  /// They may be more than the value's own. It is then still to be summed over them, or for a value at face
  /// nodes, to be taken back from a face grid. Sums wait, so that one serves all the uses of a coefficient.
  Extent points;
  Mask mask = {};
  /// Whether `value` is already zero outside the mask.
  bool is_masked = true;
  /// Whether it is a product that nothing else uses, which may so join others.
  bool is_lone_product = false;
  /// For a value of pairs of nodes: a diagonal matrix that is still to multiply it, or -1.
  int diagonal = -1;
};

/// The parts of one value's cotangent. They add up.
using Cotangents = std::vector<Cotangent>;

/// With its mask applied.
Id masked(Workspace& graph, const Cotangent& cotangent);
/// The branches that are the same throughout `extent`.
Mask mask_within(const Workspace& graph, Mask mask, Extent extent);
/// What holds for a whole element if the cotangent counts at any of its points.
Mask mask_of_element(Workspace& graph, const Cotangent& cotangent);

/// One part for each kind of points and each diagonal, and none that is zero.
Cotangents gathered(Workspace& graph, const Cotangents& parts);

}  // namespace opflow
