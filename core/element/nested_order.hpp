// The order in which file formats list the nodes of a high-order simplex.
#pragma once

#include <opflow/core/element/lattice.hpp>

namespace opflow {

/// A format's list of a tetrahedron's edges and faces, each with its direction. The first three edges
/// are those of a triangle, and the first that of a segment.
struct Nesting {
  std::array<std::array<int, 2>, 6> edges;
  std::array<std::array<int, 3>, 4> faces;
};

/// The lattice as vertices, edges, faces and interior, the last two being smaller simplices in this order.
std::vector<LatticePoint> nested_order(int dimension, int order, const Nesting& nesting);

}  // namespace opflow
