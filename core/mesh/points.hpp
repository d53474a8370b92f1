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

inline Point mean(std::span<const Point> points) {
  Point sum{};
  for (const Point& point : points) sum = sum + point;
  return 1.0 / static_cast<double>(points.size()) * sum;
}

/// [k]: the gradient of reference coordinate k, and zero beyond the dimension.
using Metric = std::array<Point, 3>;

/// The change of the reference coordinates over a step in space.
inline Point operator*(const Metric& metric, const Point& step) {
  return {dot(metric[0], step), dot(metric[1], step), dot(metric[2], step)};
}

/// A bound on the change of any depth over a unit step.
inline double steepness(const Metric& metric) {
  return length(metric[0]) + length(metric[1]) + length(metric[2]);
}

/// The derivatives of position along the reference axes. Unit vectors stand for the axes that an element
/// lacks, so that one formula serves all dimensions.
struct Tangents {
  std::array<Point, 3> along{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

  double determinant() const { return dot(along[0], cross(along[1], along[2])); }
  /// The metric times the determinant, times `scale`.
  Metric cofactors(int dimension, double scale) const {
    Metric rows{};
    for (int k = 0; k < dimension; ++k) rows[k] = scale * cross(along[(k + 1) % 3], along[(k + 2) % 3]);
    return rows;
  }
  Metric metric(int dimension) const { return cofactors(dimension, 1 / determinant()); }
};

/// Mesh generators place nodes by iteration, so a straight line may stray by this much of its length.
inline constexpr double kStraightness = 1e-8;

struct Bounds {
  Point lower{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Point upper{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

  Bounds() = default;
  explicit Bounds(const Point& point) : lower(point), upper(point) {}
  explicit Bounds(std::span<const Point> points) {
    for (const Point& point : points) include(point);
  }

  void include(const Point& point) {
#pragma GCC unroll 3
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
  /// How far a point may miss its periodic partner if coordinates were printed with six digits, significant
  /// or after the point. It is small beside `size`, that of the side.
  double rounding_error(double size) const { return std::min(4e-5 * magnitude() + 4e-6, 5e-3 * size); }
  /// How far a straight line within these bounds may stray.
  double straightness() const { return kStraightness * length(extent()) + round_off(); }
};

}  // namespace opflow::points
