// The transposes of matrix products, of traces and of broadcasts.
#pragma once

#include <opflow/core/compile/cotangents.hpp>
#include <opflow/core/compile/traces.hpp>

namespace opflow {

class Transposes {
 public:
  Transposes(Workspace& graph, Traces& traces) : graph_(graph), traces_(traces) {}

  /// The transpose of a matrix with these `rows`, times a vector on them.
  Id times(int matrix, Extent rows, Id vector);
  /// The same for a curved element's own matrix.
  Id times_own(Id first_entry, Id vector);
  /// Adds values at face nodes to their nodes, and takes those on any grid back by its interpolation's
  /// transpose. Their sum stays the same.
  Cotangent to_nodes(const Cotangent& part);

  /// The whole cotangent of a value that varies over `extent`.
  Cotangent summed(const Cotangents& parts, Extent extent, bool through_memory = false);

 private:
  int scatter_matrix(Extent points);
  std::optional<double> multiple_of_scatter(int matrix);
  Id trace_of(Id value);
  Id from_grid_lift(Extent grid, Id vector);
  Cotangent to_face_nodes(const Cotangent& part);
  Cotangent reduced(const Cotangent& part, Extent extent, bool through_memory);

  Workspace& graph_;
  Traces& traces_;
  std::map<int, std::optional<double>> multiples_;
};

}  // namespace opflow
