// Exact gradients of whole simulations. docs/gradients.md has the method.
#pragma once

#include <opflow/solver/sample.hpp>
#include <opflow/solver/stepping/stepper.hpp>

OPFLOW_BEGIN_API

struct TimeLoop {
  Method method = lsrk4();
  StepSize step_size = AutomaticStep{};
  Until until;
  /// They watch each forward run, and never a step that is repeated.
  std::vector<Observer> observers = {};
};

/// A simulation, as a function of its arguments and its initial values.
struct ForwardProblem {
  Discretization dg;
  /// They may use the arguments. For a steady state they are the guess.
  NamedExprs initial;
  Operator rates;
  /// Steps from the time 0, or solves for the steady state.
  std::variant<TimeLoop, SolverOptions> solver;
  Fields arguments = {};
};

/// The values of an expression at some points and times, interpolated between steps as receivers() does.
struct Observations {
  Expr record;
  Stations stations;
  /// They must lie within the run. A steady state has the one time 0.
  std::vector<double> times = {0};
  /// By time, and then as sample() gives them. If there are any, the objective gains half the sum of the
  /// squared misfits.
  std::vector<double> observed = {};
};

/// The sum of these. The expressions are real scalars of the fields, t and the arguments.
struct Objective {
  /// At the end, or of the steady state.
  std::optional<Expr> at_end = {};
  /// Integrated over time.
  std::optional<Expr> running = {};
  std::vector<Observations> receivers = {};
};

struct GradientOptions {
  /// The bytes that each rank may spend on saved states. Less of it repeats more steps, and changes no bit.
  /// The default is most of what the device has free.
  std::optional<std::int64_t> memory = {};
  /// Called for each step of a backward sweep, with the number that are done and that of all.
  std::function<void(std::int64_t done, std::int64_t steps)> on_backward = {};
  /// For errors in the controls and in these options.
  Place place = {};
};

struct ForwardResults {
  double objective = 0;
  /// The last one.
  State state;
  /// For each of the objective's receivers, in the order of Observations::observed.
  std::vector<std::vector<double>> recorded;
  RunReport report;
};

/// A weight for each of the ForwardResults. Those that are left out have none.
struct Cotangents {
  double objective = 1;
  /// By field of the state, and of its type.
  Fields fields = {};
  std::vector<std::vector<double>> recorded = {};
};

/// What the latest backward sweep took.
struct BackwardReport {
  /// Forward steps that had to be taken again.
  std::int64_t repeated_steps = 0;
  /// The most that the saved states took on this rank.
  std::int64_t saved_bytes = 0;
  /// Without compilation.
  double seconds = 0;
};

struct ValueAndGradient {
  double objective = 0;
  Fields gradient;
};

/// Compares the gradient by one control with changes of the objective along one direction.
struct TaylorTest {
  std::string control;
  /// The derivative along the direction, which is about as large as the control.
  double slope = 0;
  /// For each step h: |J(h) - J(0) - h slope|. They end where they are lost in rounding.
  std::vector<double> steps = {};
  std::vector<double> remainders = {};
  /// At which the last of them fall: 2 if the gradient is right, and 1 if it is not. It is empty if the
  /// objective is so nearly linear that they are mostly rounding.
  std::optional<double> order = {};
  bool passed = false;
  /// Whether the objective has another slope on either side, and the gradient lies between those. That
  /// passes.
  bool is_at_kink = false;
};

/// An objective and its gradient, as functions of the controls. It compiles at the first calls, and then only
/// if a control changes its type. Copies are handles on one, for one thread at a time. Collective.
class Gradient {
 public:
  const Discretization& discretization() const;
  /// Their present values.
  Fields controls() const;

  /// Runs the simulation, and keeps what backward() needs. `changed` replaces controls or other arguments,
  /// for later calls too. An initial field that is given no longer follows its formula.
  ForwardResults forward(const Fields& changed = {});
  /// The derivatives of the last forward run's weighted results, by each value of each control. A number's
  /// is a scalar. It may be called again with other weights.
  Fields backward(const Cotangents& cotangents = {});
  /// Both, one after the other.
  ValueAndGradient operator()(const Fields& changed = {});
  const BackwardReport& report() const;

  /// A test for each control, of the `gradient` of the last forward run's objective. Each takes that run's
  /// steps up to six more times.
  std::vector<TaylorTest> check(const Fields& gradient);

  struct OPFLOW_INTERNAL Impl;
  OPFLOW_INTERNAL explicit Gradient(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

 private:
  std::shared_ptr<Impl> impl_;
};

/// The controls `of` are arguments, or initial fields such as "initial.u". One that the results do not depend
/// on is an InputError. Step sizes, and where and how strongly shocks are sensed, count as constants.
Gradient gradient(ForwardProblem problem, Objective objective, std::vector<std::string> of,
                  GradientOptions options = {});

/// From the gradient by a field's values, which shrinks with the elements, to the field g for which the
/// objective changes by integral(g × change). Any other gradient stays as it is.
Field per_volume(const Discretization& dg, const Field& gradient);

OPFLOW_END_API
