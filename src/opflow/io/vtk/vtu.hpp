// VTK's XML format for unstructured grids.
#pragma once

#include <opflow/core/expr/type.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

struct NodalArray {
  std::string name;
  Shape shape;
  /// By element, then node of the reference element, then entry of the tensor.
  std::vector<double> values;
};

/// The contents of a .vtu file with a Lagrange cell for each element of a straight mesh. Cells share no
/// points, so that jumps show. Vectors of two entries get a third, which viewers need to draw arrows.
std::string vtu(const Mesh& mesh, int order, std::span<const NodalArray> arrays);

}  // namespace opflow
