// The points of a simplex: its lattice, nodes and quadrature. Only this folder and the mesh readers need
// them.
#pragma once

#include <span>

#include <opflow/core/element/polynomials.hpp>
#include <opflow/core/element/shape.hpp>

namespace opflow {

/// Barycentric coordinates times the order: a count for each vertex, and zero beyond the last.
using LatticePoint = std::array<int, 4>;

/// All points, those inside one vertex, edge or face together and the interior last. A face's points
/// thus come in few runs, and in the order of the lattice one dimension down.
std::vector<LatticePoint> simplex_lattice(int dimension, int order);

/// points × vertices. The one point of order 0 is the centroid.
Matrix barycentric_coordinates(const std::vector<LatticePoint>& points, int dimension);

/// A file format's list of a tetrahedron's edges and faces, each with its direction. The first three edges
/// are those of a triangle, and the first that of a segment.
struct Nesting {
  std::array<std::array<int, 2>, 6> edges;
  std::array<std::array<int, 3>, 4> faces;
};

/// The lattice as vertices, edges, faces and interior, the last two being smaller simplices in this order.
std::vector<LatticePoint> nested_order(int dimension, int order, const Nesting& nesting);

/// The points of the lattice, moved to where they interpolate well: Legendre-Gauss-Lobatto points on edges,
/// and elsewhere those of T. Warburton, "An explicit construction of interpolation nodes on the simplex",
/// J. Eng. Math. 56 (2006).
std::vector<VertexWeights> warp_and_blend_nodes(int dimension, int order);

/// Those of a tetrahedron's face, which are not the triangle's own. Every solid has them on its triangles.
std::vector<VertexWeights> solid_face_nodes(int order);

/// The points of a quadrature rule whose barycentric coordinates are permutations of one another.
struct Orbit {
  /// Of the rule that it belongs to.
  int degree;
  /// Of each point.
  double weight;
  /// Ascending.
  std::array<double, 4> point;
};

/// Of rules with all symmetries and few points, by ascending degree, in which there are gaps. Empty in 1-D.
std::span<const Orbit> symmetric_orbits(int dimension);

}  // namespace opflow
