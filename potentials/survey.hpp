// Looks between a panel's nodes. Interval bounds show where a curve's formula could hide a bump, however
// narrow, and only there is it sampled.
#pragma once

#include <opflow/core/compile/inline_function.hpp>
#include <opflow/potentials/panel.hpp>

namespace opflow::potentials {

class Survey {
 public:
  /// `position` is a formula of t().
  explicit Survey(const Expr& position);

  /// Whether the curve strays from the panel's polynomials anywhere, by clearly more than `tolerance`.
  bool finds_bump(const Panel& panel, double tolerance) const;

 private:
  /// Of the position, the velocity and the fourth derivative.
  InlineFunction derivatives_;
};

}  // namespace opflow::potentials
