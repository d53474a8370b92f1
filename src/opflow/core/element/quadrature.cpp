#include <opflow/core/element/quadrature.hpp>

#include <opflow/core/element/polynomials.hpp>

namespace opflow {

Quadrature quadrature(int dimension, int degree) {
  if (dimension == 0) {
    Quadrature point{Matrix(1, 1), {1}};
    point.points(0, 0) = 1;
    return point;
  }
  // The simplex is a cone over its last face: shrink that face's rule towards the last vertex.
  const Quadrature base = quadrature(dimension - 1, degree);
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

}  // namespace opflow
