#pragma once

#include <opflow/solver/stepping/integrator.hpp>
#include <opflow/solver/stepping/timeline.hpp>

namespace opflow {

/// Chooses adaptive steps, by Gustafsson's proportional-integral rule. Its memory is the state's history.
class StepController {
 public:
  /// Throws an InputError for a tolerance below the precision.
  StepController(const AdaptiveStep& settings, const Method& method, const PackedEquation& equation);

  /// Puts the rate and a first step into a history that has no step yet.
  void start(State& state, const Fields& arguments, double time_left, RunReport& report) const;
  /// Tries steps of at most `longest` until one meets the tolerance, and moves `timeline` on by that one.
  /// Throws a RunError if the step vanishes.
  Trial step(const State& state, const Fields& arguments, Integrator& integrator, Timeline& timeline,
             double longest, RunReport& report) const;

 private:
  std::optional<double> first_;
  double exponent_;
  Routine start_;
};

}  // namespace opflow
