// Quadrature on simplices.
#pragma once

#include <vector>

#include <opflow/core/element/matrix.hpp>

namespace opflow {

struct Quadrature {
  /// points × vertices, in barycentric coordinates.
  Matrix points;
  /// Positive, with sum 1: the rule gives means.
  std::vector<double> weights;
};

/// A product of Gauss-Jacobi rules, exact for polynomials up to `degree`.
Quadrature quadrature(int dimension, int degree);

}  // namespace opflow
