// Takes values to quadrature grids by pushing the interpolation down to what is only known at nodes:
// f(q, x) becomes f(interpolated q, the points' own x).
#pragma once

#include <opflow/core/compile/workspace.hpp>

namespace opflow {

/// The polynomial through a nodal value, on a grid.
Id interpolate(Workspace& graph, Id value, Extent grid);

/// The value at face nodes that `id` interpolates, if it is such a product.
std::optional<Id> interpolated_on_faces(const Workspace& graph, Id id);

class Resampling {
 public:
  explicit Resampling(Workspace& graph) : graph_(graph) {}

  /// For a face grid, `value` holds no more volume values.
  Id operator()(Id value, Extent grid);

 private:
  bool is_sum_of_operators(Id root);

  Workspace& graph_;
  std::map<Extent, Workspace::Images> pushed_;
  std::unordered_map<Id, bool> sums_;
};

}  // namespace opflow
