// Sums over the pairs of nodes on each line of an element. Pair s of a node is the one s further along its
// line, counted cyclically. So the fluxes of all pairs s are one value on the nodes, and a matrix sums them.
#pragma once

#include <opflow/core/compile/tensor.hpp>
#include <opflow/core/expr/pairs.hpp>

namespace opflow {

bool has_lines(const Workspace& graph);

// What a pair's formula is written in. The sums below settle them for each axis and each s.
Id open_partner(Workspace& graph, Id value);
Id open_pair_normal(Workspace& graph, int axis);

Tensor flux_differences(Workspace& graph, const Tensor& formula, Pairs pairs);
Tensor subcell_differences(Workspace& graph, const Tensor& formula, Pairs pairs);
/// For segments, whose own mass matrix is exact.
Id lumped_lift(Workspace& graph, Id value);

}  // namespace opflow
