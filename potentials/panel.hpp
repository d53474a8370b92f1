// A piece of a curve, known at the nodes of a Gauss rule.
#pragma once

#include <array>
#include <complex>
#include <span>
#include <vector>

#include <opflow/potentials/qbx.hpp>

namespace opflow::potentials {

/// A point or a vector of the plane.
using Planar = std::complex<double>;

template <class T>
using Nodal = std::array<T, kPanelNodes>;

/// On [-1, 1], by rising node.
struct GaussRule {
  explicit GaussRule(int size);

  std::vector<double> nodes;
  std::vector<double> weights;
};

const GaussRule& panel_rule();
/// The weights that interpolate from the nodes to the coordinate `s`.
Nodal<double> interpolation(double s);
/// The size of the two highest Legendre coefficients, which bounds the error of interpolating smooth values.
double tail(const Nodal<Planar>& values);
/// The same for any number of reals at each node.
double largest_tail(std::span<const double> values);

/// Of a curve's parameter.
struct Interval {
  double begin;
  double end;

  double width() const { return end - begin; }
  double middle() const { return begin + width() / 2; }
};

/// The point of a panel that is nearest to another.
struct Foot {
  Planar position;
  Planar normal;
};

struct Panel {
  int curve;
  Interval interval;
  Nodal<Planar> position;
  /// Derivatives along the panel's own coordinate.
  Nodal<Planar> velocity;
  Nodal<Planar> acceleration;
  /// The length that it would have at its highest speed.
  double size;

  double expansion_radius() const { return kExpansionRadius * size; }
  /// To the right of the velocity.
  Planar normal(int node) const;
  int nearest_node(Planar point) const;
  double node_distance(Planar point) const { return std::abs(position[nearest_node(point)] - point); }
  /// For a point that is nearer than the centres of curvature.
  Foot foot(Planar point) const;
  /// The rounding error of its coordinates.
  double round_off() const;
  /// Lets it run the other way.
  void reverse();
};

}  // namespace opflow::potentials
