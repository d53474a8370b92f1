#pragma once

#include <opflow/core/element/shape.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {

/// A face in space, as a polynomial of its two reference coordinates that is quick to evaluate anywhere.
class Patch {
 public:
  /// The points of a face that determine a polynomial of that degree.
  static std::vector<ReferenceCoordinates> lattice_of(ElementShape shape, int degree);

  /// `nodes` are the positions of those points.
  Patch(ElementShape shape, int degree, std::span<const Point> nodes);

  const points::Bounds& bounds() const { return bounds_; }
  double distance_to(const Point& point) const;

 private:
  /// A position, and its derivatives by r and s.
  struct Jet {
    Point at{}, r{}, s{}, rr{}, rs{}, ss{};
  };

  Jet jet(const ReferenceCoordinates& at) const;
  double distance_to_edge(const Point& point, int from, int to) const;
  /// Infinite if the nearest point of the patch's continuation lies outside it.
  double distance_to_interior(const Point& point) const;

  ElementShape shape_;
  int degree_;
  /// [i * (degree + 1) + j] multiplies the product of the i-th of Newton's polynomials in r and the j-th in
  /// s.
  std::vector<Point> coefficients_;
  points::Bounds bounds_;
};

}  // namespace opflow
