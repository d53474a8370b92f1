#pragma once

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

class ShockCapturer;

/// What a stepper makes a program of.
struct Scheme {
  struct Capturing {
    Operator rates;
    /// The Jacobian tells little at a shock, so an automatic step measures only what the speeds do not bound.
    Operator measured;
  };

  /// The same, but capturing shocks: with its rates, a limiter, and a step that follows the wave speed.
  Scheme with(const ShockCapturer& capturer) const;

  const Operator& stepped_rates() const { return capturing ? capturing->rates : rates; }
  /// Those whose Jacobian limits the step.
  const Operator& measured_rates() const { return capturing ? capturing->measured : rates; }
  /// The automatic step, or that which bounds an adaptive one. It may be null.
  const AutomaticStep* automatic() const;

  Method method;
  Operator rates;
  StepSize step_size;
  std::optional<Capturing> capturing = {};
};

}  // namespace opflow
