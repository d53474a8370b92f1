#pragma once

#include <opflow/core/element/shape.hpp>

namespace opflow {

struct Quadrature {
  Matrix points;
  /// Positive, with sum 1: the rule gives means.
  std::vector<double> weights;
};

/// Exact up to `degree`, as the shape counts it. On the shape of a face it is symmetric, so the two sides of
/// a face have the same points. Built once and shared.
const Quadrature& quadrature(ElementShape shape, int degree);

/// The most points that this rule has on any face of the shape.
int points_per_face(ElementShape shape, int degree);

/// A degree, at least this one, to which that rule is exact. Gauss's rules have odd degrees.
inline int exact_degree(ElementShape shape, int degree) {
  return shape.dimension() == 1 || shape.is_tensor() ? degree | 1 : degree;
}

}  // namespace opflow
