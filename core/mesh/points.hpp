// Arithmetic on points, for the code that builds meshes.
#pragma once

#include <algorithm>
#include <cmath>

#include <opflow/core/mesh/mesh.hpp>

namespace opflow::points {

inline Point operator+(const Point& a, const Point& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
inline Point operator-(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline Point operator*(double factor, const Point& a) {
  return {factor * a[0], factor * a[1], factor * a[2]};
}

inline double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline double length(const Point& a) { return std::sqrt(dot(a, a)); }

inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// The derivatives of position along the reference axes. Unit vectors stand for the axes that an element
/// lacks, so that one formula serves all dimensions.
struct Tangents {
  std::array<Point, 3> along{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

  Tangents() = default;
  Tangents(int dimension, const std::array<Point, 4>& corners) {
    for (int k = 0; k < dimension; ++k) along[k] = corners[k + 1] - corners[0];
  }

  double determinant() const { return dot(along[0], cross(along[1], along[2])); }
};

/// The measure of the reference simplex.
constexpr double reference_measure(int dimension) { return dimension == 3 ? 1.0 / 6 : 1.0 / dimension; }

struct Bounds {
  Point lower{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Point upper{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

  Bounds() = default;
  explicit Bounds(const Point& point) : lower(point), upper(point) {}
  Bounds(int dimension, const std::array<Point, 4>& corners) {
    for (int k = 0; k <= dimension; ++k) include(corners[k]);
  }

  void include(const Point& point) {
    for (int axis = 0; axis < 3; ++axis) {
      lower[axis] = std::min(lower[axis], point[axis]);
      upper[axis] = std::max(upper[axis], point[axis]);
    }
  }

  void include(const Bounds& other) {
    include(other.lower);
    include(other.upper);
  }

  Bounds widened(double by) const {
    Bounds wider(lower - Point{by, by, by});
    wider.include(upper + Point{by, by, by});
    return wider;
  }

  bool holds(const Point& point) const {
    for (int axis = 0; axis < 3; ++axis)
      if (!(lower[axis] <= point[axis] && point[axis] <= upper[axis])) return false;
    return true;
  }

  bool meets(const Bounds& other) const {
    // In a search the outcome is as good as random, so this has no branches.
    double gap = -HUGE_VAL;
    for (int axis = 0; axis < 3; ++axis)
      gap = std::max(gap, std::max(lower[axis] - other.upper[axis], other.lower[axis] - upper[axis]));
    return gap <= 0;
  }

  Point extent() const { return upper - lower; }
  /// Of the largest coordinate.
  double magnitude() const { return std::max(std::ranges::max(upper), -std::ranges::min(lower)); }
  /// A generous bound on the round-off in a coordinate within these bounds.
  double round_off() const { return 2e-15 * magnitude(); }
  /// Mesh generators place nodes by iteration, so a straight line within these bounds may stray this far.
  double straightness() const { return 1e-8 * length(extent()) + round_off(); }
};

}  // namespace opflow::points
