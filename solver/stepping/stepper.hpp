// Time stepping.
#pragma once

#include <variant>

#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/stepping/method.hpp>

namespace opflow {

/// A stable and accurate step, found from the operator. It is at most `cfl` times the stability limit. For a
/// nonlinear equation, a wave speed and a diffusivity let it follow the state at less cost.
struct AutomaticStep {
  /// May use the fields and the normal.
  std::optional<Expr> wave_speed = {};
  double cfl = 0.5;
  /// The largest coefficient of second derivatives. May use the fields.
  std::optional<Expr> diffusivity = {};
  /// How those are discretized, as in a ConservationLaw.
  ViscousScheme viscous_scheme = ViscousScheme::Br1;
  std::optional<Expr> penalty = {};
};

/// From the law's wave speed and its viscous terms.
AutomaticStep automatic_step(const ConservationLaw& law, double cfl = 0.5);

/// A step that keeps the estimated error in each component of a field below `tolerance` times its largest
/// size.
struct AdaptiveStep {
  double tolerance;
  /// If given, the bound for each value q is absolute_tolerance + tolerance × |q| instead.
  std::optional<double> absolute_tolerance = {};
  /// The size to try first. The default follows from the initial rates.
  std::optional<double> first = {};
  /// No step is longer than this one.
  std::optional<AutomaticStep> limit = {};
};

/// A fixed step, an automatic one or an adaptive one.
using StepSize = std::variant<double, AutomaticStep, AdaptiveStep>;

/// The longest stable step from a state.
struct StepLimit {
  /// Infinite if nothing limits it.
  double step = 0;
  /// What sets it and where, as in "the waves of the field 'p' near (0.5, 0.25)".
  std::string cause;
};

/// A number of steps, counted from the initial value.
struct Steps {
  std::int64_t count;
};

/// The time or the step at which to stop.
using Until = std::variant<double, Steps>;

/// The state after `step` steps. The first record of an advance() is the state that it starts from.
struct StepRecord {
  std::int64_t step = 0;
  double time = 0;
  /// Size and wall time of the step that led here; zero in the first record.
  double dt = 0;
  double seconds = 0;
  /// The observer's monitors, in their order; empty at the steps that `monitor_every` leaves out.
  std::vector<double> monitors;
  /// Kernels launched on the discretization since the record before, and the most memory it has held.
  std::int64_t launches = 0;
  std::int64_t device_bytes = 0;
};

/// Watches a run. Every member is optional. Calls come in order, on the thread that calls advance().
struct Observer {
  /// Called at the start, at each multiple of `every` in simulated time, and at the end.
  /// An automatic or adaptive step is shortened to land on these times; a fixed one is not.
  std::function<void(const State&)> on_output = {};
  std::optional<double> every = {};

  /// Called for each step once the device has finished it, while later steps are already under way.
  std::function<void(const StepRecord&)> on_step = {};
  /// Scalar expressions of the fields, computed every `monitor_every` steps, at the start and at the end.
  NamedExprs monitors = {};
  int monitor_every = 1;

  /// Asked after each step has been handed to the device. If it says yes, that step is the run's last.
  std::function<bool()> should_stop = {};
  /// Called last, also when the run fails.
  std::function<void()> on_end = {};
};

/// What one advance() did. Compilation is in none of these figures.
struct RunReport {
  std::int64_t steps = 0;
  /// With those of rejected steps, and without those of an implicit part.
  std::int64_t rhs_evaluations = 0;
  /// Trials of an automatic or adaptive step that were repeated with a smaller one.
  std::int64_t rejected_steps = 0;
  /// Of the linear solver, in implicit stages.
  std::int64_t solver_iterations = 0;
  /// Whether an observer ended it early.
  bool stopped = false;
  /// Launches of the step itself, without monitors, the automatic step size and linear solves.
  int kernels_per_step = 0;
  /// Wall time until the device had finished, without the time spent in on_output.
  double seconds = 0;
};

/// Advances states by dq/dt = rates(q, t), with the method's updates fused into the operator's kernels.
/// Copies are handles on one stepper, to be used by one thread at a time.
class Stepper {
 public:
  /// `rates` has a result named after each field. `arguments` are its other inputs, and the monitors'.
  Stepper(Method method, Operator rates, StepSize step_size, Fields arguments = {});

  /// Throws a RunError that names the step, the time and the field if the run is unstable, or if a value
  /// stops being finite.
  RunReport advance(State& state, Until until, const std::vector<Observer>& observers = {});

  /// Gives some of the arguments new values, between two advances. Of the same types, they compile nothing.
  /// A method that remembers earlier steps starts afresh.
  void set_arguments(const Fields& changed);

  /// The program of one step.
  Explanation explain(const State& state);
  /// Measures it, which takes about as long as ten steps.
  StepLimit stability_limit(const State& state);

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace opflow
