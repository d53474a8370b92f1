#pragma once

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

/// dt = cfl × the method's reach / a bound on the eigenvalues of the transport and the diffusion together.
class StepEstimator {
 public:
  /// The speed and the diffusivity are also taken in the boundary states that `rates` uses.
  StepEstimator(const AutomaticStep& settings, const Method& method, const Operator& rates,
                const State& state, const Fields& arguments);

  /// Builds the kernels.
  void build(const State& state) { estimate(state); }
  /// Warns if a source depends on the time, which the step does not follow, and the run has few steps.
  void warn_of_unseen_source(const Operator& rates, const State& state, double time_left);
  /// Some of those that it was made with, and of their types.
  void set_arguments(const Fields& changed);

  // These wait for the state, unless the step is the same at all times, and throw a RunError if none follows.
  double step(const State& state);
  /// May be infinite.
  double bound(const State& state);

 private:
  double estimate(const State& state);
  double estimate_at(const State& state, double time) const;
  [[noreturn]] void fail(const State& state, std::string_view fault, std::string_view fix) const;

  Fields arguments_;
  double scale_;
  /// What the step follows from, for messages.
  std::string source_;
  bool is_diffusive_;
  bool varies_ = false;
  BoundOperator radius_;
  bool follows_time_ = false;
  std::optional<double> last_;
};

}  // namespace opflow
