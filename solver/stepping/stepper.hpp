// Time stepping.
#pragma once

#include <variant>

#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/stepping/method.hpp>

OPFLOW_BEGIN_API

/// A stable and accurate step, at most `cfl` times the stability limit. It is found from the operator. For a
/// nonlinear equation, a wave speed and a diffusivity let it follow the state at less cost.
struct AutomaticStep {
  /// May use the fields and the normal.
  std::optional<Expr> wave_speed = {};
  double cfl = 0.5;
  /// The largest coefficient of second derivatives. It may use the fields.
  std::optional<Expr> diffusivity = {};
  ViscousScheme viscous_scheme = ViscousScheme::Br1;
  std::optional<Expr> penalty = {};
};

AutomaticStep automatic_step(const ConservationLaw& law, double cfl = 0.5);

/// A step that keeps each component's estimated error below `tolerance` times its largest size.
struct AdaptiveStep {
  double tolerance;
  /// If given, each value q may err by absolute_tolerance + tolerance × |q| instead.
  std::optional<double> absolute_tolerance = {};
  /// The first size to try. The default follows from the initial rates.
  std::optional<double> first = {};
  /// Bounds every step.
  std::optional<AutomaticStep> limit = {};
};

/// A double is a fixed step.
using StepSize = std::variant<double, AutomaticStep, AdaptiveStep>;

/// The longest stable step, and what sets it.
struct StepLimit {
  /// Infinite if nothing limits it.
  double step = 0;
  /// Such as "the waves of the field 'p' near (0.5, 0.25)".
  std::string cause;
};

/// A number of steps from the initial value.
struct Steps {
  std::int64_t count;
};

using Until = std::variant<double, Steps>;

/// Describes the state after a step. The first record of an advance() is the state that it starts from.
struct StepRecord {
  std::int64_t step = 0;
  double time = 0;
  /// The size and wall time of the last step. Both are zero in the first record.
  double dt = 0;
  double seconds = 0;
  /// The observer's monitors, in order. A tensor gives its entries row by row, and a complex value its real
  /// and then its imaginary part. It is empty at the steps that `monitor_every` leaves out.
  std::vector<double> monitors;
  /// Counted since the previous record.
  std::int64_t launches = 0;
  /// The peak so far.
  std::int64_t device_bytes = 0;
  /// Whether the last step captured shocks.
  bool captured = false;
  /// Those of the monitors. Only the first record has them.
  std::vector<Type> monitor_types = {};
};

/// Watches a run; every member is optional. Calls come in order, on the thread that calls advance().
struct Observer {
  /// Called at the start, at multiples of `every` in simulated time, and at the end. An automatic or adaptive
  /// step is shortened to land on these times; a fixed one is not.
  std::function<void(const State&)> on_output = {};
  std::optional<double> every = {};

  /// Called once the device has finished a step. Later steps are already under way by then. If shocks may
  /// form, it waits until the step is known not to need capturing.
  std::function<void(const StepRecord&)> on_step = {};
  /// Reductions of the fields, for on_step. They are computed every `monitor_every` steps, at the
  /// start and at the end.
  NamedExprs monitors = {};
  int monitor_every = 1;

  /// Asked after each step; true ends the run. The step has been handed to the device by then, and is the
  /// last.
  std::function<bool()> should_stop = {};
  /// Called last, also when the run fails.
  std::function<void()> on_end = {};

  // For opflow's own use.
  /// Gets the first state and each later one, with the stepper's arguments, while the device may still be at
  /// work on it. What it returns is called when on_step is, and so never for a step that is taken back.
  std::function<std::function<void()>(const State&, const Fields&)> on_launch = {};
};

/// What one advance() did. No figure includes compilation.
struct RunReport {
  std::int64_t steps = 0;
  /// Includes rejected steps, but no implicit part.
  std::int64_t rhs_evaluations = 0;
  std::int64_t rejected_steps = 0;
  std::int64_t solver_iterations = 0;
  /// Whether an observer ended the run.
  bool stopped = false;
  /// Leaves out monitors, step control and linear solves.
  int kernels_per_step = 0;
  /// Wall time, without that in on_output.
  double seconds = 0;
  /// The steps that captured shocks, and the times at which the first began and the last ended.
  std::int64_t capturing_steps = 0;
  double capturing_from = 0;
  double capturing_until = 0;
};

/// Advances states by dq/dt = rates(q, t). Copies are handles on one stepper, for one thread at a time.
class Stepper {
 public:
  /// `arguments` are the inputs other than fields. The monitors may use them too. `rates` has a result named
  /// after each field. If they are a ConservationLaw's, its shocks are captured.
  Stepper(Method method, Operator rates, StepSize step_size, Fields arguments = {});

  /// An unstable run is a RunError. So is a value that is not finite. The message names the step, the time
  /// and the field.
  RunReport advance(State& state, Until until, const std::vector<Observer>& observers = {});

  /// Changes some arguments between two advances. If they keep their types, nothing is compiled. A method
  /// that remembers earlier steps starts afresh.
  void set_arguments(const Fields& changed);

  /// Explains one step.
  Explanation explain(const State& state);
  /// Costs about ten steps.
  StepLimit stability_limit(const State& state);

 private:
  struct OPFLOW_INTERNAL Impl;
  std::shared_ptr<Impl> impl_;
};

OPFLOW_END_API
