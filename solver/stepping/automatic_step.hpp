#pragma once

#include <opflow/solver/stepping/stability_limit.hpp>
#include <opflow/solver/stepping/timeline.hpp>

namespace opflow {

/// Takes steps that are stable and accurate, with any method. Its memory is the state's history.
///
/// A stable step resolves transport, so an equation of transport alone takes that step and nothing else.
/// Sources, implicit terms and fast formulas of t need more: now and then a step is compared with two half
/// steps.
class AutomaticPace {
 public:
  /// The references must outlive this.
  AutomaticPace(const AutomaticStep& settings, Dynamics& dynamics, StabilityLimit& limit);

  /// Measures and compiles what the first step needs.
  void start(const State& state, const Timeline& timeline);
  /// Moves `timeline` on by the step. Throws a RunError if there is none.
  Trial step(const State& state, const Fields& arguments, Integrator& integrator, Timeline& timeline,
             RunReport& report);

 private:
  class Search;

  Dynamics& dynamics_;
  StabilityLimit& limit_;
  /// The error that a run may gather, relative to its fields.
  double tolerance_;
};

}  // namespace opflow
