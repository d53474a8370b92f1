#pragma once

#include <opflow/solver/stepping/automatic_step.hpp>
#include <opflow/solver/stepping/growth_watch.hpp>
#include <opflow/solver/stepping/step_controller.hpp>

namespace opflow {

/// A scheme, compiled for the states of one discretization and one list of fields. It builds no kernel until
/// it is started.
class StepProgram {
 public:
  StepProgram(Scheme scheme, const State& state, Fields arguments);
  // Its parts refer to one another.
  StepProgram(const StepProgram&) = delete;
  StepProgram& operator=(const StepProgram&) = delete;

  const Scheme& scheme() const { return scheme_; }
  const PackedEquation& equation() const { return equation_; }
  const Integrator& integrator() const { return *integrator_; }
  StepLimit stability_limit(const State& state) { return limit_.explain(state); }
  /// The rate of the fastest mode of the terms that are not transport.
  std::complex<double> fastest_source(const State& state);
  /// They keep their types.
  void set_arguments(const Fields& changed);
  /// The advice on a NaN after a step.
  std::string_view hint() const;

  /// Applies the method's after_stage, if it has one, to a state that no stage has made.
  void apply_after_stage(State& state);
  /// The same for other `replacements` of fields, which are made seldom.
  void apply_once(const Operator& replacements, State& state) const;
  /// Precedes the steps of an advance(). It builds the kernels, and refuses a step that is unstable from the
  /// start.
  void start(State& state, Timeline& timeline, RunReport& report, bool has_new_arguments);
  /// The next start() continues nothing.
  void forget();
  /// Moves `timeline` on by the step.
  Trial try_step(const State& state, Timeline& timeline, RunReport& report);
  /// Follows each step.
  void watch(const State& state, double dt, bool is_last) { watch_.watch(state, dt, is_last); }

 private:
  const double* fixed_step() const { return std::get_if<double>(&scheme_.step_size); }
  bool needs_guard() const { return fixed_step() && !scheme_.method.impl().is_stable_at_any_step(); }
  Trial choose_step(const State& state, Timeline& timeline, RunReport& report);
  Future call(const TapedRoutine& routine, const State& state) const;
  void guard_fixed_step(const State& state, const Timeline& timeline);

  Scheme scheme_;
  Fields arguments_;
  PackedEquation equation_;
  std::unique_ptr<Integrator> integrator_;
  Dynamics dynamics_;
  StabilityLimit limit_;
  GrowthWatch watch_;
  std::optional<AutomaticPace> pace_;
  std::optional<StepController> controller_;
  std::optional<TapedRoutine> after_stage_;
};

}  // namespace opflow
