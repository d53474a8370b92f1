// How VTK's Lagrange cells show an element.
#pragma once

#include <opflow/core/element/shape.hpp>

namespace opflow {

/// Equal cells that fill an element.
struct VtkCells {
  std::uint8_t type;
  int count;
  /// Cell after cell, each in the order that files of version 1.0 have.
  Matrix points;
};

/// The points carry both the element's shape and a solution of this order. A pyramid is cut into two
/// tetrahedra, which have its exact surface and hold the polynomials among its functions.
VtkCells vtk_cells(ElementShape shape, int order, int geometric_order);

}  // namespace opflow
