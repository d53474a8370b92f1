#pragma once

#include <opflow/core/compile/inline_function.hpp>
#include <opflow/potentials/geometry.hpp>
#include <opflow/potentials/panel.hpp>

namespace opflow::potentials {

/// A curve's formula with its derivatives, ready to be evaluated.
class Parametrization {
 public:
  /// Throws an InputError unless the formula gives a closed curve in the plane.
  Parametrization(const Curve& curve, int index, const std::vector<Expr>& data = {});

  const Interval& period() const { return period_; }
  /// Where it was written, for messages.
  const std::string& place() const { return place_; }

  /// A panel for each interval. One that passes an end of the period goes on at the other end.
  std::vector<Panel> panels(std::span<const Interval> intervals) const;
  /// Whether the curve strays from the panel's polynomials anywhere, by clearly more than `tolerance`.
  bool has_bump(const Panel& panel, double tolerance) const;
  /// For each formula of the data, its reals at the panel's nodes.
  std::vector<std::vector<double>> data_on(const Panel& panel) const;

 private:
  /// Position, velocity and acceleration.
  using Motion = std::array<Planar, 3>;

  std::vector<Motion> motions(std::span<const double> parameters) const;
  void check_closed() const;

  int index_;
  Interval period_;
  std::string place_;
  InlineFunction motion_;
  /// The position, the velocity and the fourth derivative.
  InlineFunction derivatives_;
  std::vector<InlineFunction> data_;
};

}  // namespace opflow::potentials
