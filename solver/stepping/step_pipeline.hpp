#pragma once

#include <deque>

#include <opflow/core/base/stopwatch.hpp>
#include <opflow/solver/stepping/monitors.hpp>
#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

/// The steps that the device has been given and whose results have not been looked at yet. The host
/// stays a few steps ahead, so checks and monitors never leave the device idle.
class StepPipeline {
 public:
  struct Step {
    double dt = 0;
    /// A flag for each entry of the state. It is absent at the start.
    std::optional<Field> finite = {};
    /// The advice on a NaN.
    std::string_view hint = {};
    bool captured = false;
    /// If so, its record waits for confirm().
    bool is_tentative = false;
  };

  /// Compiles the observers' monitors.
  StepPipeline(const State& state, const Fields& arguments, const std::vector<Observer>& observers);

  /// Submits the monitors of `state`, which `step` has led to.
  void push(const State& state, Step step, bool is_last);
  /// Waits for all steps.
  void drain();
  /// Passes the records of the tentative steps that are finished on to the observers.
  void confirm();
  /// Forgets all steps that the observers have not heard of.
  void discard();
  /// Runs `action` with the clock stopped.
  void pause(const std::function<void()>& action);
  /// Without pauses, and without the compilation that a check may need during the run.
  double seconds() const;

 private:
  struct Pending {
    StepRecord record;
    Step step;
    /// By observer.
    std::vector<std::optional<Future>> monitors;
    /// What the observers' on_launch have returned.
    std::vector<std::function<void()>> sequels;
  };
  /// A step that the observers have yet to hear of.
  struct Finished {
    /// By observer.
    std::vector<StepRecord> records;
    std::vector<std::function<void()>> sequels;
  };

  void retire();
  /// Since the start, with the compilation taken out.
  double elapsed() const;

  Discretization dg_;
  std::vector<std::pair<std::string, Shape>> fields_;
  const Fields& arguments_;
  const std::vector<Observer>& observers_;
  std::vector<std::optional<Monitors>> monitors_;
  std::deque<Pending> pending_;
  std::vector<Finished> finished_;
  Stopwatch stopwatch_;
  double compiled_before_ = 0;
  double paused_ = 0;
  double last_retired_ = 0;
  std::int64_t launches_ = 0;
};

}  // namespace opflow
