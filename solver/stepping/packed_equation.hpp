#pragma once

#include <opflow/solver/packing.hpp>
#include <opflow/solver/stepping/stepper.hpp>
#include <opflow/solver/tape/taped_routine.hpp>

namespace opflow {

class Tape;

/// dq/dt = rates(q, t) as methods see it, with all fields in one vector.
class PackedEquation {
 public:
  /// An input of every routine, beside the packed state and t.
  static constexpr const char* kStepSize = "(dt)";
  /// In the history of an adaptive or implicit run: the rate of the present state.
  static constexpr const char* kRate = "rate";

  /// Checks the operators in their authors' own terms. `tape` is null unless a gradient is wanted.
  PackedEquation(const State& state, const Operator& rates, const std::optional<Operator>& after_stage,
                 const StepSize& step_size, const Fields& arguments, Tape* tape = nullptr);

  const Packing& packing() const { return packing_; }
  /// As they were when it was made. Later ones have the same types.
  const Fields& arguments() const { return arguments_; }

  const NamedExprs& rates() const { return rates_; }
  Expr rate(const Expr& q, const Expr& time) const { return packing_.apply(rates_, q, time); }
  /// Stores a vector with all fields, but only one triangle of a symmetric one.
  Expr stored_once(const Expr& q, const std::string& name) const;
  bool has_after_stage() const { return !after_stage_.empty(); }
  /// Stored, as `q` must be.
  Expr after_stage(const Expr& q, const Expr& time) const;

  bool is_adaptive() const { return tolerance_.has_value(); }
  /// The relative one of adaptive steps.
  const std::optional<double>& tolerance() const { return tolerance_; }
  /// The largest size of each entry of `change`, and then of each entry of `end`. With an absolute tolerance,
  /// the first are in units of the tolerance for a step from `start` to `end`.
  Expr error(const Expr& change, const Expr& start, const Expr& end) const;

  /// `inputs` are those beyond the state, t, dt and the caller's arguments.
  Routine routine(NamedExprs results, Fields inputs = {}, Routine::Runs runs = Routine::Runs::Often) const;
  /// What every routine is called with: the caller's present `arguments`, and the other three.
  static Fields given(Fields arguments, const Field& packed, double time, double dt);

  bool is_taped() const { return tape_ != nullptr; }
  /// The inputs that a gradient follows: the controls and the state.
  std::vector<std::string> variables() const;
  /// A routine that the run's states depend on. The vectors among its `inputs` vary too.
  TapedRoutine taped(NamedExprs results, const Fields& inputs = {},
                     const std::vector<StageValue>& stages = {},
                     Routine::Runs runs = Routine::Runs::Often) const;
  /// Puts calls that have become part of the run on the tape, if there is one.
  void record(Invocations invocations) const;

 private:
  Packing packing_;
  NamedExprs rates_;
  NamedExprs after_stage_;
  /// By entry: the one that it mirrors, or itself.
  std::vector<int> originals_;
  Fields arguments_;
  std::optional<double> tolerance_;
  Tape* tape_;
};

/// What a method builds a step from.
class StepTemplate {
 public:
  explicit StepTemplate(const PackedEquation& equation) : equation_(equation) {}

  static Expr start();
  static Expr dt();

  /// The rate of `q` at the fraction `c` of the step. Begins a stage.
  Expr rate(const Expr& q, double c);
  /// Ends a stage with the value `q`, which belongs to the fraction `c` of the step.
  Expr finish_stage(const Expr& q, double c);
  /// A number that is passed at run time, so that stages which differ only in these share a kernel.
  Expr coefficient(const std::string& name, double value);
  /// Marks a vector with all fields as one to hand from this stage to later ones.
  Expr store(const std::string& name, const Expr& value) const;

  /// What rate() gave first.
  const Expr& first_rate() const { return stages_.front().value; }
  /// Has the results "state", which is `end`, and "finite", besides `more`.
  TapedRoutine routine(const Expr& end, NamedExprs more = {}, const Fields& inputs = {}) const;

 private:
  const PackedEquation& equation_;
  Fields coefficients_;
  std::vector<StageValue> stages_;
  int stage_ = 0;
};

}  // namespace opflow
