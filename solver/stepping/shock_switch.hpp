#pragma once

#include <opflow/solver/shocks/capturing.hpp>
#include <opflow/solver/stepping/step_program.hpp>

namespace opflow {

/// Says whether a state needs its shocks captured, by a look at it every few steps, and holds the program
/// that captures them. Its memory is the state's history.
class ShockSwitch {
 public:
  /// `smooth` and `arguments` must outlive this.
  ShockSwitch(std::unique_ptr<ShockCapturer> capturer, const StepProgram& smooth, const Fields& arguments);

  static bool is_on(const State& state);
  bool is_always_on() const { return capturer_->law().shock_capturing == ShockCapturing::Always; }
  static bool is_look_due(const State& state);
  /// A state changes fastest at the start. A jump in it may take a few steps to show, so these looks can
  /// start capturing, but do not clear the steps so far.
  static bool is_early_look_due(const State& state);

  /// While it is off: whether the state is rough, breaks a constraint or is not finite.
  bool is_needed(State& state);
  /// While it is on: renews the scales, and tells whether nothing has needed it for a while.
  bool is_done(State& state);

  // After these, the method starts afresh.
  void turn_on(State& state);
  static void turn_off(State& state);

  /// With the scales in the state's history.
  StepProgram& program(const State& state);
  void set_arguments(const Fields& changed);

 private:
  Fields survey(const State& state);
  bool has_shock(const State& state);
  bool is_alarming(const Fields& survey) const;
  void note_scales(State& state, const Fields& survey) const;
  /// All the arguments that the sensor and the limiter need.
  Fields scales_in(const State& state) const;

  std::unique_ptr<ShockCapturer> capturer_;
  const StepProgram& smooth_;
  const Fields& arguments_;
  std::vector<std::string> scale_names_;
  std::optional<BoundOperator> survey_;
  std::optional<BoundOperator> activity_;
  std::unique_ptr<StepProgram> program_;
};

}  // namespace opflow
