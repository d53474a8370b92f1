#pragma once

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

class ShockCapturer;
class Tape;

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
  /// Gets the calls of each step, if a gradient is wanted.
  Tape* tape = nullptr;
};

/// Throws an InputError for a step size that is out of range, or that the method cannot take.
Scheme checked(Scheme scheme);
/// Collective. Checks the end and the observers of a run from `state`, makes that `run`, and then calls their
/// on_end, also if it has failed.
RunReport with_observers(const Until& until, const std::vector<Observer>& observers, const State& state,
                         const std::function<RunReport()>& run);

}  // namespace opflow
