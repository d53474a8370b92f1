// The rules that the forward and the reverse sweep share.
#pragma once

#include <opflow/core/compile/workspace.hpp>

namespace opflow {

/// The first-order change of a function's value, from a change of each operand.
Id change_of_function(Workspace& graph, Id id, std::span<const Id> changes);

/// The points that have the largest or the least value. They share its derivative.
struct Ties {
  /// Of a term at those points.
  Id sum(Id term) const;
  Id count() const { return sum(graph.constant(1.0, dtype)); }

  Workspace& graph;
  DType dtype;
  Id is_extreme;
  /// Combines a term's values at the points of an element, or of the mesh.
  std::function<Id(Function how, Id term)> reduce;
};

Ties ties_in_element(Workspace& graph, const Value& fold);
/// For a part of a reduced array.
Ties ties_in_mesh(Workspace& graph, Id part);

}  // namespace opflow
