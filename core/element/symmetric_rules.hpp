// Quadrature rules with all the symmetries of the triangle or the tetrahedron, and few points.
#pragma once

#include <array>
#include <span>

namespace opflow {

/// The points whose barycentric coordinates are permutations of one another.
struct Orbit {
  /// Of the rule that it belongs to.
  int degree;
  /// Of each point.
  double weight;
  /// Ascending.
  std::array<double, 4> point;
};

/// By ascending degree, in which there are gaps. Empty in one dimension.
std::span<const Orbit> symmetric_orbits(int dimension);

}  // namespace opflow
