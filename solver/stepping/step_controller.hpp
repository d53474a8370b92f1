#pragma once

#include <opflow/solver/stepping/stability_limit.hpp>
#include <opflow/solver/stepping/timeline.hpp>

namespace opflow {

/// Throws an InputError unless the method can meet the tolerance, in `precision` if that is known.
void check_tolerance(double tolerance, const Method& method, std::optional<DType> precision = {});

/// Chooses adaptive steps, by Gustafsson's proportional-integral rule. Its memory is the state's history.
class StepController {
 public:
  /// Throws an InputError for a tolerance below the precision. No step is longer than the automatic one of
  /// `limit`, unless that is null. It and the references must outlive this.
  StepController(const AdaptiveStep& settings, Dynamics& dynamics, const PackedEquation& equation,
                 StabilityLimit* limit);

  /// Puts the rate and a first step into a history that has no step yet.
  void start(State& state, const Fields& arguments, double time_left, RunReport& report) const;
  /// Tries steps until one meets the tolerance, and moves `timeline` on by that one.
  /// Throws a RunError if the step vanishes.
  Trial step(const State& state, const Fields& arguments, Integrator& integrator, Timeline& timeline,
             RunReport& report) const;

 private:
  AdaptiveStep settings_;
  Dynamics& dynamics_;
  const PackedEquation& equation_;
  StabilityLimit* limit_;
  double exponent_;
  TapedRoutine start_;
};

}  // namespace opflow
