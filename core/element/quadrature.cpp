#include <opflow/core/element/quadrature.hpp>

#include <algorithm>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/family.hpp>

namespace opflow {

Quadrature conical_product(const Quadrature& base, int dimension, int degree) {
  const int layers = degree / 2 + 1, apex = base.points.columns;
  Quadrature rule{Matrix(layers * base.points.rows, apex + 1), {}};
  int row = 0;
  for (const Extended x : jacobi_roots(layers, dimension - 1, 0)) {
    const Extended slope = jacobi(layers, dimension - 1, 0, x).slope[0];
    const Extended weight = dimension / ((1 - x * x) * slope * slope);
    for (int i = 0; i < base.points.rows; ++i, ++row) {
      for (int v = 0; v < apex; ++v) rule.points(row, v) = base.points(i, v) * (1 - x) / 2;
      rule.points(row, apex) = (1 + x) / 2;
      rule.weights.push_back(weight * base.weights[i]);
    }
  }
  return rule;
}

const Quadrature& quadrature(ElementShape shape, int degree) {
  static Memo<std::pair<ElementShape, int>, Quadrature> built;
  return built.get({shape, degree}, [&] { return family_of(shape).quadrature(shape, degree); });
}

int points_per_face(ElementShape shape, int degree) {
  int most = 0;
  for (int face = 0; face < shape.faces(); ++face)
    most = std::max(most, quadrature(shape.face(face), degree).points.rows);
  return most;
}

}  // namespace opflow
