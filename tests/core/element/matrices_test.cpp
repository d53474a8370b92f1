// Each matrix against calculus on monomials of the barycentric coordinates.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/quadrature.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/element/simplex.hpp>

#include "algebra.hpp"
#include "support/catch.hpp"

using namespace opflow;

namespace {

using Powers = LatticePoint;

Vector monomial(const Powers& powers, const Matrix& points) {
  Vector values(points.rows, 1.0);
  for (int i = 0; i < points.rows; ++i)
    for (int v = 0; v < points.columns; ++v) values[i] *= std::pow(points(i, v), powers[v]);
  return values;
}

/// Along a reference axis, coordinate axis + 1 grows and coordinate 0 shrinks.
Vector slope(const Powers& powers, int axis, const Matrix& points) {
  Vector values(points.rows);
  for (const int v : {0, axis + 1}) {
    if (powers[v] == 0) continue;
    Powers lower = powers;
    --lower[v];
    const Vector term = monomial(lower, points);
    for (int i = 0; i < points.rows; ++i) values[i] += (v == 0 ? -1 : 1) * powers[v] * term[i];
  }
  return values;
}

/// Dirichlet's integral: the mean of a monomial over a simplex.
double mean(const Powers& powers, int dimension) {
  double result = std::tgamma(dimension + 1);
  for (const int power : powers) result *= std::tgamma(power + 1);
  return result / std::tgamma(std::accumulate(powers.begin(), powers.end(), dimension + 1));
}

Powers doubled(Powers powers) {
  for (int& power : powers) power *= 2;
  return powers;
}

/// Some of the monomials of a degree, which span all polynomials up to it.
std::vector<Powers> sample_monomials(int dimension, int degree) {
  const std::vector<Powers> all = simplex_lattice(dimension, degree);
  std::vector<Powers> some;
  for (std::size_t i = 0; i < all.size(); i += 1 + all.size() / 12) some.push_back(all[i]);
  return some;
}

}  // namespace

TEST_CASE("the volume matrices are exact on polynomials of the element's order") {
  const int dimension = GENERATE(1, 2, 3);
  const int order = GENERATE(range(1, 9));
  const ReferenceElement& element = reference_element(default_shape(dimension), order);
  const Matrix points = quadrature(default_shape(dimension), 3).points;
  const Matrix interpolation = element.interpolation(points);
  for (const Powers& powers : sample_monomials(dimension, order)) {
    CAPTURE(dimension, order, powers);
    const Vector u = monomial(powers, element.points);
    const Vector root = element.mass_root * u;
    CHECK(std::abs(dot(element.weights, u) / mean(powers, dimension) - 1) < 1e-14);
    CHECK(std::abs(dot(u, element.mass * u) / mean(doubled(powers), dimension) - 1) < 1e-14);
    CHECK(std::abs(dot(root, root) / mean(doubled(powers), dimension) - 1) < 1e-14);
    CHECK(distance(element.inverse_mass * (element.mass * u), u) < 1e-14);
    CHECK(distance(interpolation * u, monomial(powers, points)) < 1e-15);
    for (int axis = 0; axis < dimension; ++axis)
      CHECK(distance(element.derivative[axis] * u, slope(powers, axis, element.points)) < 1e-14);
  }
}

TEST_CASE("the face matrices are exact on every face") {
  const int dimension = GENERATE(1, 2, 3);
  const int order = GENERATE(range(1, 9));
  const ReferenceElement& element = reference_element(default_shape(dimension), order);
  for (int face = 0; face < element.faces; ++face) {
    for (const Powers& on_face : sample_monomials(dimension - 1, order)) {
      CAPTURE(dimension, order, face, on_face);
      Powers powers{};
      for (int k = 0; k < dimension; ++k) powers[element.shape.face_vertex(face, k)] = on_face[k];
      const Vector u = gather(monomial(powers, element.points), element.face_nodes[face]);
      const Vector root = element.by_face[face].mass_root * u;
      CHECK(std::abs(dot(element.by_face[face].weights, u) / mean(powers, dimension - 1) - 1) < 1e-14);
      CHECK(std::abs(dot(root, root) / mean(doubled(powers), dimension - 1) - 1) < 1e-14);
    }
  }
}

TEST_CASE("derivative, weak derivative and lift integrate by parts") {
  const int dimension = GENERATE(1, 2, 3);
  const int order = GENERATE(range(1, 9));
  const ReferenceElement& element = reference_element(default_shape(dimension), order);
  Vector u(element.nodes);
  for (int i = 0; i < element.nodes; ++i) u[i] = std::sin(1.0 + i * i);
  const auto lifted = [&](int face) { return element.lift[face] * gather(u, element.face_nodes[face]); };
  for (int axis = 0; axis < dimension; ++axis) {
    CAPTURE(dimension, order, axis);
    // Normal times face measure over element measure is -dimension * grad(barycentric coordinate).
    const Vector out = lifted(0), in = lifted(axis + 1), weak = element.weak_derivative[axis] * u;
    Vector by_parts(element.nodes);
    for (int i = 0; i < element.nodes; ++i) by_parts[i] = dimension * (out[i] - in[i]) - weak[i];
    CHECK(distance(element.derivative[axis] * u, by_parts) < 1e-13);
  }
}

TEST_CASE("entries that vanish in exact arithmetic are zeros") {
  const int dimension = GENERATE(1, 2, 3);
  const int order = GENERATE(range(1, 9));
  CAPTURE(dimension, order);
  const ReferenceElement& element = reference_element(default_shape(dimension), order);
  int nonzeros = 0;
  for (int i = 0; i < element.nodes; ++i)
    for (int j = 0; j < i; ++j) nonzeros += element.mass_root(i, j) != 0 ? 1 : 0;
  // A derivative along a face needs only that face's nodes.
  for (int axis = 0; axis < dimension; ++axis)
    for (int face = 1; face < element.faces; ++face)
      for (const int i : element.face_nodes[face])
        for (int j = 0; j < element.nodes && face != axis + 1; ++j)
          nonzeros += element.points(j, face) != 0 && element.derivative[axis](i, j) != 0 ? 1 : 0;
  CHECK(nonzeros == 0);
}

TEST_CASE("face nodes lie on their face, in increasing order") {
  const int dimension = GENERATE(1, 2, 3);
  const ReferenceElement& element = reference_element(default_shape(dimension), GENERATE(1, 4, 8));
  CHECK(element.orientations == std::tgamma(dimension + 1));
  for (int face = 0; face < element.faces; ++face) {
    std::vector<int> expected;
    for (int i = 0; i < element.nodes; ++i)
      if (element.points(i, face) == 0) expected.push_back(i);
    CHECK(std::ssize(expected) == element.nodes_per_face);
    CHECK(element.face_nodes[face] == expected);
    CHECK(element.neighbour_nodes[face * element.orientations] == expected);
  }
}

TEST_CASE("quadrature is exact to its degree") {
  const int dimension = GENERATE(1, 2, 3);
  const int degree = GENERATE(0, 1, 2, 5, 9, 24);
  const Quadrature rule = quadrature(default_shape(dimension), degree);
  CHECK(std::ranges::min(rule.weights) > 0);
  for (const Powers& powers : sample_monomials(dimension, degree)) {
    CAPTURE(dimension, powers);
    CHECK(std::abs(dot(rule.weights, monomial(powers, rule.points)) / mean(powers, dimension) - 1) < 1e-13);
  }
}

TEST_CASE("values on the lattice give a polynomial's derivatives anywhere") {
  const int dimension = GENERATE(1, 2, 3);
  const Matrix points = quadrature(default_shape(dimension), 4).points;
  const std::vector<Matrix> derivatives = lattice_derivatives(default_shape(dimension), 4, points);
  for (const Powers& powers : sample_monomials(dimension, 4)) {
    const Vector u = monomial(powers, lattice(default_shape(dimension), 4).points);
    for (int axis = 0; axis < dimension; ++axis)
      CHECK(distance(derivatives[axis] * u, slope(powers, axis, points)) < 1e-14);
  }
}
