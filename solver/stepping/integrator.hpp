// What a method is behind its handle: a maker of integrators, each of which steps one equation.
#pragma once

#include <cmath>
#include <complex>

#include <opflow/solver/stepping/packed_equation.hpp>

namespace opflow {

/// A step that has been handed to the device. The state takes it over unless it is rejected.
struct Trial {
  Field packed = 0.0;
  /// A flag for each entry.
  Field finite = 0.0;
  /// For an adaptive step: PackedEquation::error().
  Field error = 0.0;
  /// The state's, brought up to date.
  Fields history;
  double dt = 0;
  // These two are empty unless the equation is taped.
  Invocations invocations = {};
  /// Of an implicit method: the value of each stage, and then the end before after_stage.
  std::vector<Field> stages = {};
};

class Integrator {
 public:
  virtual ~Integrator() = default;

  /// Builds all kernels that steps from `state` will need.
  virtual void build(const State& state) = 0;
  /// Adds its evaluations and iterations to `report`. Remembers nothing but in the trial's history.
  virtual Trial attempt(const State& state, const Fields& arguments, double dt, RunReport& report) = 0;

  /// The program of a step, or that which does most of one.
  virtual const Routine& main_routine() const = 0;
  virtual int kernels_per_step() const { return main_routine().kernel_count(); }
};

/// Nothing if an implicit stage cannot be solved for.
std::optional<Trial> try_to_attempt(Integrator& integrator, const State& state, const Fields& arguments,
                                    double dt, RunReport& report);
// These two wait for the step.
bool is_finite(const Trial& trial);
int first_broken_entry(const Trial& trial);
/// `state` once it has taken the step, which ends at `time`.
State advanced(State state, Trial trial, double time);

/// The state after a step of the classical Runge-Kutta method, which also starts multistep methods.
Expr rk4_step(StepTemplate& step);

/// For messages on the step from `state`.
std::string moment_of(const State& state);
inline constexpr std::string_view kVanishingStepHint =
    "look for a solution that blows up here, or for a root or logarithm of a negative number in the rates";

struct Method::Impl {
  std::string name;
  int order = 0;
  int stages = 0;
  double reach = 0;
  /// The power of dt in its estimate of a step's error; 0 if it has none.
  int error_order = 0;
  /// The factor by which steps of dq/dt = z q with dt = 1 multiply the size of q, in the explicit part.
  std::function<double(std::complex<double> z)> growth;
  /// How many steps it takes to start.
  int memory = 0;
  bool is_multirate = false;
  /// Whatever tells it from another method of its name.
  std::string details;
  /// `state` is one that the equation is for, and is not kept.
  std::function<std::unique_ptr<Integrator>(const PackedEquation&, const State& state)> make_integrator;
  std::optional<Operator> after_stage;
  /// The terms that it takes implicitly, beside the rates.
  std::optional<Operator> stiff;

  bool is_stable_at_any_step() const { return std::isinf(reach); }
};

}  // namespace opflow
