// The nodal basis on the reference simplex, and the matrices that act on it.
#pragma once

#include <vector>

#include <opflow/core/element/matrix.hpp>

namespace opflow {

/// Vertex 0 is the origin and vertex k+1 lies at 1 on axis k, so reference coordinate k is barycentric
/// coordinate k+1. Face f lies opposite vertex f. Integrals are means: multiply by the measure of the
/// physical element or face.
struct ReferenceElement {
  static constexpr int kMaxOrder = 8;

  int dimension = 0;
  int order = 0;
  int nodes = 0;
  int faces = 0;
  int nodes_per_face = 0;
  /// Ways in which two faces can meet; see `neighbour_nodes`.
  int orientations = 0;

  /// nodes × vertices: the weight of each vertex in a node's position. Node i belongs to point i of
  /// lattice(dimension, order).
  Matrix barycentric;
  /// [face][i]: the node that is face node i. Increasing in i.
  std::vector<std::vector<int>> face_nodes;
  /// [neighbour's face * orientations + orientation][i]: the neighbour's node at this side's face node i.
  /// Orientation 0 is the identity, so a face linked to itself reads its own nodes. face_orientation()
  /// numbers the others.
  std::vector<std::vector<int>> neighbour_nodes;

  /// Per reference axis: nodal values to the nodal values of their derivative.
  std::vector<Matrix> derivative;
  /// Per reference axis: inverse_mass * transpose(derivative) * mass.
  std::vector<Matrix> weak_derivative;
  Matrix mass;
  Matrix inverse_mass;
  /// Upper triangular, with transpose(mass_root) * mass_root = mass.
  Matrix mass_root;
  /// The mean of each basis function over the element.
  std::vector<double> weights;

  /// Between nodal values and the coefficients in an orthonormal basis, which go by rising degree.
  Matrix to_modes;
  Matrix from_modes;
  std::vector<int> mode_degrees;

  // Face nodes are numbered alike on all faces, so these hold for each.
  Matrix face_mass_root;
  std::vector<double> face_weights;
  /// Per face, nodes × nodes_per_face: inverse_mass * (face mass, placed on that face's nodes).
  std::vector<Matrix> lift;

  /// points × nodes: evaluates a nodal polynomial at points given by barycentric coordinates.
  Matrix interpolation(const Matrix& points) const;
};

/// Built once and shared. Throws an InputError for an order outside 1 to kMaxOrder.
const ReferenceElement& reference_element(int dimension, int order);

/// Per reference axis, points × nodes: takes a polynomial's values on lattice(dimension, order) to its
/// derivative at points given by barycentric coordinates.
std::vector<Matrix> lattice_derivatives(int dimension, int order, const Matrix& points);

}  // namespace opflow
