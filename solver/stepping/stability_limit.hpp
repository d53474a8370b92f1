#pragma once

#include <opflow/solver/stepping/dynamics.hpp>
#include <opflow/solver/stepping/speed_bound.hpp>

namespace opflow {

/// The longest stable step. It is measured from the Jacobian's fastest mode, and measured again when a
/// cheaper probe of the Jacobian shows a change. Between measurements, an automatic step follows its
/// SpeedBound.
class StabilityLimit {
 public:
  /// Without `automatic` it only guards a step that the user has given. The references must outlive this.
  StabilityLimit(Dynamics& dynamics, const AutomaticStep* automatic, const Operator& rates,
                 const State& state, const Fields& arguments);

  /// Whether it keeps up with the state from step to step.
  bool follows_state();

  /// Precedes the steps of an advance(). An automatic step keeps its measurement in the state's history.
  void start(State& state, bool has_new_arguments);
  void save(Fields& history) const;
  /// The next start() does not continue the last run.
  void forget() { reached_ = -1; }

  /// The automatic step from `state`, which is cfl times the limit. It is infinite if nothing limits it.
  double automatic_step(const State& state, double time_left);
  /// `dt`, shortened if a speed that depends on t asks for that at the step's end.
  double stable_to_the_end(const State& state, double dt) const;
  /// The automatic step from the result of a trial, or NaN. The next step costs that much less.
  double step_after(const State& next);

  enum class Review : std::uint8_t { IfDue, AtTheEnd, Now };
  /// Throws a RunError that gives the limit, if steps of `dt` are unstable from `state`, or if the scheme is
  /// unstable at any step and the run has `time_left` to show it.
  void guard(const State& state, double dt, double time_left, Review review = Review::IfDue);

  /// Throws the RunError for a step that amplifies this mode.
  [[noreturn]] void refuse(const State& state, const Mode& mode, double dt);

  /// The limit at `state`, and what sets it.
  StepLimit explain(const State& state);

 private:
  struct Measurement {
    /// One over the limit.
    double rate = 0;
    /// The SpeedBound's, then.
    double bound = 0;
    /// A perturbation's sizes, and the Jacobian's response to it.
    std::vector<double> sizes;
    std::vector<double> response;
    /// Of the latest review.
    double step = 0;
    double time = 0;
  };

  bool has_varying_bound() const { return speed_bound_ && speed_bound_->varies(); }
  bool is_bound_binding() const;

  double speed_bound(const State& state, double time) const;
  double rate_under(double bound) const;
  bool is_review_due(const State& state, double dt, Review review);
  bool has_changed(const State& state, double dt);
  /// `dt` is the user's step, or 0.
  void measure(const State& state, double dt, double time_left);
  StepLimit describe(const State& state, const Mode& mode);
  Mode limiting_mode(const State& state, double slow = 0) const;

  Dynamics& dynamics_;
  std::optional<double> cfl_;
  std::optional<SpeedBound> speed_bound_;
  /// The value of a SpeedBound that does not vary.
  mutable std::optional<double> constant_bound_;
  /// What step_after() has found, if no step has used it yet.
  std::optional<double> next_bound_;
  std::optional<Measurement> measured_;
  bool is_stale_ = false;
  /// The step that the run has reached, by which a later advance() is known to continue it.
  std::int64_t reached_ = -1;
};

}  // namespace opflow
