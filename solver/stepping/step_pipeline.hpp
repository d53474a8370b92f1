#pragma once

#include <deque>

#include <opflow/core/base/stopwatch.hpp>
#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

/// Throws a TypeError unless a monitor of this type is one number.
void check_monitor(const std::string& name, const Expr& monitor, const Type& type);

/// The steps that the device has been given and whose results have not been looked at yet. The host
/// stays a few steps ahead, so checks and monitors never leave the device idle.
class StepPipeline {
 public:
  /// Compiles the observers' monitors. `hint` is the advice on a NaN.
  StepPipeline(const State& state, const Fields& arguments, const std::vector<Observer>& observers,
               std::string_view hint);

  /// Submits the monitors of `state`. `finite` has a flag for each of its entries, and is absent at the
  /// start.
  void push(const State& state, double dt, std::optional<Field> finite, bool is_last);
  /// Waits for all steps.
  void drain();
  /// Runs `action` with the clock stopped.
  void pause(const std::function<void()>& action);
  /// Without pauses, and without the compilation that a check may need during the run.
  double seconds() const;

 private:
  struct Pending {
    StepRecord record;
    std::optional<Field> finite;
    /// By observer.
    std::vector<std::optional<Future>> monitors;
  };

  void retire();
  /// Since the start, with the compilation taken out.
  double elapsed() const;

  Discretization dg_;
  std::vector<std::pair<std::string, Shape>> fields_;
  const Fields& arguments_;
  const std::vector<Observer>& observers_;
  std::string_view hint_;
  std::vector<std::optional<BoundOperator>> monitors_;
  std::deque<Pending> pending_;
  Stopwatch stopwatch_;
  double compiled_before_ = 0;
  double paused_ = 0;
  double last_retired_ = 0;
  std::int64_t launches_ = 0;
};

}  // namespace opflow
