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

/// Exact for polynomials up to `degree`. On a segment or a triangle it is symmetric, so the two sides of
/// a face have the same points. Built once and shared.
const Quadrature& quadrature(int dimension, int degree);

}  // namespace opflow
