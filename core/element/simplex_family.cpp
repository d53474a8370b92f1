// Points, segments, triangles and tetrahedra.
#include <opflow/core/element/simplex.hpp>

#include <algorithm>

#include <opflow/core/element/family.hpp>
#include <opflow/core/element/vandermonde.hpp>

namespace opflow {
namespace {

Matrix equally_spaced(ElementShape shape, int order) {
  return barycentric_coordinates(simplex_lattice(shape.dimension(), order), shape.dimension());
}

Matrix simplex_interpolation(ElementShape shape, int order, const Matrix& points) {
  const std::vector<LatticePoint> nodes = simplex_lattice(shape.dimension(), order);
  Matrix result(points.rows, shape.nodes(order), 1);
  // A factor for each plane of the lattice between the node and a face: all other nodes lie on one.
  for (int i = 0; i < result.rows; ++i)
    for (int j = 0; j < result.columns; ++j)
      for (int vertex = 0; vertex < shape.vertices(); ++vertex)
        for (int plane = 0; plane < nodes[j][vertex]; ++plane)
          result(i, j) *= (order * points(i, vertex) - plane) / (nodes[j][vertex] - plane);
  return result;
}

void add_point(Quadrature& rule, std::span<const double> point, double weight) {
  rule.points.values.insert(rule.points.values.end(), point.begin(), point.end());
  ++rule.points.rows;
  rule.weights.push_back(weight);
}

/// A simplex is a cone over its last face.
Quadrature nested_cones(int dimension, int degree) {
  if (dimension == 0) return {Matrix(1, 1, 1), {1}};
  return conical_product(nested_cones(dimension - 1, degree), dimension, degree);
}

/// A triangle's conical product has one mirror, so its three turns together have them all.
Quadrature turned(Quadrature rule) {
  Quadrature all{Matrix(0, 3), {}};
  for (int i = 0; i < rule.points.rows; ++i)
    for (int turn = 0; turn < 3; ++turn) {
      const std::span point(&rule.points(i, 0), 3);
      std::ranges::rotate(point, point.begin() + 1);
      add_point(all, point, rule.weights[i] / 3);
    }
  return all;
}

Quadrature best_rule(ElementShape shape, int degree) {
  const int dimension = shape.dimension();
  const std::span<const Orbit> orbits = symmetric_orbits(dimension);
  const auto first = std::ranges::lower_bound(orbits, degree, {}, &Orbit::degree);
  if (first == orbits.end())
    return dimension == 2 ? turned(nested_cones(2, degree)) : nested_cones(dimension, degree);
  Quadrature rule{Matrix(0, dimension + 1), {}};
  for (Orbit orbit : std::ranges::equal_range(orbits, first->degree, {}, &Orbit::degree)) {
    const std::span point(orbit.point.data(), dimension + 1);
    do add_point(rule, point, orbit.weight);
    while (std::ranges::next_permutation(point).found);
  }
  return rule;
}

std::vector<Jet> simplex_modes(ElementShape shape, int order, const VertexWeights& at) {
  return orthonormal_basis(shape.dimension(), order, at);
}

ReferenceElement simplex_element(ElementShape shape, int order, bool /*collocated*/) {
  return element_from_modes(shape, order, warp_and_blend_nodes(shape.dimension(), order));
}

void add_simplex_radii(ReferenceElement& element) {
  const int d = element.dimension, order = element.order;
  const double first = (order + 2) * (order + d);
  element.transport_radius = 0.52 * (order + 2) * (order + d) + 1;
  element.br1_radius = 0.125 * first * first;
  element.ldg_radius = 0.4 * first * first;
  element.penalty_radius = 0.57 * d * (order + 1) * (order + 1) * first;
}

}  // namespace

constinit const Family kSimplices{.lattice = equally_spaced,
                                  .lattice_interpolation = simplex_interpolation,
                                  .lattice_derivatives = lattice_derivatives_from_modes,
                                  .quadrature = best_rule,
                                  .modes = simplex_modes,
                                  .element = simplex_element,
                                  .add_radii = add_simplex_radii};

}  // namespace opflow
