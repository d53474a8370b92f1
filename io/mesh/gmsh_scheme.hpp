// The interpolation schemes of Gmsh's views.
#pragma once

#include <opflow/io/mesh/gmsh.hpp>

namespace opflow {

/// The least that holds the basis, as ElementShape counts degrees. It is infinite if a power is not a natural
/// number.
double degree_of(const GmshView::Basis& basis, ElementShape shape);

/// points × functions: the basis at a table of points.
Matrix sample(const GmshView::Basis& basis, ElementShape shape, const Matrix& points);

}  // namespace opflow
