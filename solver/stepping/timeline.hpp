// The arithmetic of simulated time: where steps end, and when output is due.
#pragma once

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

/// Times are multiples of a step or an interval, never sums of them, so nothing drifts.
class Timeline {
 public:
  /// Gives the longest step from `time`, up to `dt`.
  using Bound = std::function<double(double time, double dt)>;

  /// `intervals` has an entry for each observer. A `bound` shortens automatic steps, and must outlive this.
  Timeline(double time, std::int64_t step, Until until, std::vector<std::optional<double>> intervals,
           const Bound* bound = nullptr);

  double time() const { return time_; }
  bool finished() const;
  /// Infinite unless the run ends at a later time.
  double time_left() const;
  /// How long the rest of the run is, with steps of `dt`.
  double span(double dt) const;
  /// Makes the present the end.
  void stop() { until_ = Steps{step_}; }

  /// Precedes take_fixed(). Finds the origin that steps of `dt` count from, and notes it in a state's
  /// `history`, so that a run in several parts meets the same times as a run in one.
  void find_origin(double dt, Fields& history);

  // Each moves on by one step and returns its size, which is shortened to land on the end.
  double take_fixed(double dt);
  /// Also lands on output times. Unless it is to be `exact`, a step that falls just short of one is taken to
  /// reach it.
  double take_automatic(double dt, bool exact = false);

  /// Whether the last step reached one of an observer's output times, or the end.
  bool is_due(std::size_t observer) const;

 private:
  double fixed_time(std::int64_t step, double dt) const;
  double land(double dt, double arrival, double limit, double margin);

  double time_;
  double previous_time_;
  std::int64_t step_;
  Until until_;
  std::vector<std::optional<double>> intervals_;
  /// A time and a step that fixed steps are counted from.
  std::pair<double, std::int64_t> origin_;
  const Bound* bound_;
};

}  // namespace opflow
