// The nodal basis on the reference shape, and the matrices that act on it.
#pragma once

#include <memory>

#include <opflow/core/element/shape.hpp>

namespace opflow {

class Basis;

/// What may differ between the faces of one element.
struct ReferenceFace {
  /// Its own nodes, without padding, as points of the face's shape.
  Matrix points;
  /// The mean of each basis function over the face.
  std::vector<double> weights;
  /// Like the element's, for the face's mass matrix.
  Matrix mass_root;
};

/// Integrals are means: multiply by the measure of the physical element or face.
///
/// All faces have as many nodes as the largest. A smaller one is *padded*: it repeats its last node, with
/// zeros in weights and matrices.
struct ReferenceElement {
  static constexpr int kMaxOrder = 8;

  ElementShape shape;
  int dimension = 0;
  int order = 0;
  int nodes = 0;
  int faces = 0;
  int nodes_per_face = 0;
  /// The most ways in which two faces can meet; see `neighbour_nodes`.
  int orientations = 0;
  /// Whether the nodes are also the quadrature rule, so that mass matrices are diagonal, on faces too.
  bool collocated = false;

  /// Where the nodes lie. They go in the order of the lattice, but a square's always lexicographically.
  Matrix points;
  /// [face][i]: the node that is face node i. Increasing in i.
  std::vector<std::vector<int>> face_nodes;
  /// [neighbour's face * orientations + orientation][i]: the neighbour's node at this side's face node i.
  /// Orientation 0 is the identity, so a face linked to itself reads its own nodes. This is for a neighbour
  /// of the same shape; neighbours.hpp serves any two.
  std::vector<std::vector<int>> neighbour_nodes;

  /// Per reference axis: nodal values to the nodal values of their derivative. A pyramid's derivative
  /// leaves its space, and is projected back.
  std::vector<Matrix> derivative;
  /// Per reference axis: inverse_mass * transpose(derivative) * mass.
  std::vector<Matrix> weak_derivative;
  Matrix mass;
  Matrix inverse_mass;
  /// Upper triangular, with transpose(mass_root) * mass_root = mass.
  Matrix mass_root;
  /// The mean of each basis function over the element.
  std::vector<double> weights;

  /// Between nodal values and the coefficients in an orthonormal basis. The first is the constant 1. They
  /// go by rising degree on simplices and pyramids, and like the nodes on tensor shapes.
  Matrix to_modes;
  Matrix from_modes;
  std::vector<int> mode_degrees;

  std::vector<ReferenceFace> by_face;
  /// Per face, nodes × nodes_per_face: inverse_mass * (face mass, placed on that face's nodes).
  std::vector<Matrix> lift;

  // Bounds on the eigenvalues of operators, for a unit inradius and a unit speed or diffusivity.
  /// Of upwind transport.
  double transport_radius = 0;
  /// The same, or more if a limiter needs shorter steps to keep the means positive.
  double limited_radius = 0;
  /// Of second derivatives by these two schemes, and of a unit penalty.
  double br1_radius = 0, ldg_radius = 0, penalty_radius = 0;

  std::shared_ptr<const Basis> basis;

  /// points × nodes: evaluates a nodal polynomial at the points.
  Matrix interpolation(const Matrix& at) const;
};

/// Built once and shared. Throws an InputError for an order outside 1 to kMaxOrder. Only tensor shapes
/// can be collocated.
const ReferenceElement& reference_element(ElementShape shape, int order, bool collocated = false);

/// Per reference axis, points × nodes: takes a polynomial's values on the lattice to its derivative at the
/// points. At order 1 these are the gradients of the vertex functions. At a pyramid's apex they are the
/// limits along the line from the middle of its base.
std::vector<Matrix> lattice_derivatives(ElementShape shape, int order, const Matrix& points);

}  // namespace opflow
