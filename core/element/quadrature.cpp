#include <opflow/core/element/quadrature.hpp>

#include <algorithm>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/simplex.hpp>

namespace opflow {
namespace {

void add_point(Quadrature& rule, std::span<const double> point, double weight) {
  rule.points.values.insert(rule.points.values.end(), point.begin(), point.end());
  ++rule.points.rows;
  rule.weights.push_back(weight);
}

Quadrature conical_product(int dimension, int degree) {
  if (dimension == 0) return {Matrix(1, 1, 1), {1}};
  // The simplex is a cone over its last face: shrink that face's rule towards the last vertex.
  const Quadrature base = conical_product(dimension - 1, degree);
  const int layers = degree / 2 + 1;
  Quadrature rule{Matrix(layers * base.points.rows, dimension + 1), {}};
  int row = 0;
  for (const Extended x : jacobi_roots(layers, dimension - 1, 0)) {
    const Extended slope = jacobi(layers, dimension - 1, 0, x).slope[0];
    const Extended weight = dimension / ((1 - x * x) * slope * slope);
    for (int i = 0; i < base.points.rows; ++i, ++row) {
      for (int v = 0; v < dimension; ++v) rule.points(row, v) = base.points(i, v) * (1 - x) / 2;
      rule.points(row, dimension) = (1 + x) / 2;
      rule.weights.push_back(weight * base.weights[i]);
    }
  }
  return rule;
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

Quadrature best_rule(int dimension, int degree) {
  const std::span<const Orbit> orbits = symmetric_orbits(dimension);
  const auto first = std::ranges::lower_bound(orbits, degree, {}, &Orbit::degree);
  if (first == orbits.end())
    return dimension == 2 ? turned(conical_product(2, degree)) : conical_product(dimension, degree);
  Quadrature rule{Matrix(0, dimension + 1), {}};
  for (Orbit orbit : std::ranges::equal_range(orbits, first->degree, {}, &Orbit::degree)) {
    const std::span point(orbit.point.data(), dimension + 1);
    do add_point(rule, point, orbit.weight);
    while (std::ranges::next_permutation(point).found);
  }
  return rule;
}

}  // namespace

const Quadrature& quadrature(ElementShape shape, int degree) {
  static Memo<std::pair<ElementShape, int>, Quadrature> built;
  return built.get({shape, degree}, [&] { return best_rule(shape.dimension(), degree); });
}

}  // namespace opflow
