// A state's fields are the entries of one vector, so that a kernel reads them together.
#pragma once

#include <opflow/core/types/inference.hpp>
#include <opflow/solver/state.hpp>

namespace opflow {

class StateAccess {
 public:
  /// The input that stands for the packed fields. The brackets keep it apart from users' names.
  static constexpr const char* kPacked = "(state)";
  static Expr packed_input();
  static Field& packed(State& state) { return state.packed_; }
  static const Field& packed(const State& state) { return state.packed_; }
  /// Checks `results` as their author wrote them, so that no message speaks of the packing.
  static Types check(const State& state, const NamedExprs& results, const Fields& arguments);
  /// Checks `results`, and binds them to be called with arguments().
  static BoundOperator bind(const State& state, const NamedExprs& results, const Fields& arguments);
  /// `others`, with the state's values, its averages and its time.
  static Fields arguments(const State& state, Fields others);

  /// A flag for each entry of `packed`. The kernel that computes `packed` sets them in passing.
  static Expr finite_flags(const Expr& packed);
  /// Throws a RunError that names the fields with a false flag, and the step that made them. `fields` are
  /// those of its Packing.
  static void check_finite(const std::vector<std::pair<std::string, Shape>>& fields, const Field& flags,
                           std::int64_t step, double time, std::string_view hint);

  static void advance(State& state, Field packed, double time);

  /// What a method carries from step to step: numbers, and vectors on the volume of any length.
  /// A run continues bit for bit only with it; without it the method starts afresh.
  static Fields& history(State& state) { return state.history_; }
  static const Fields& history(const State& state) { return state.history_; }
  /// What this process has made the history with; null for one from a checkpoint.
  static std::shared_ptr<const HistoryOrigin>& origin(State& state) { return state.origin_; }
  /// Null if it keeps none.
  static std::shared_ptr<const TimeAverages>& averages(State& state) { return state.averages_; }
  static const TimeAverages* averages(const State& state) { return state.averages_.get(); }
  /// For a state that was saved.
  static void set_step(State& state, std::int64_t step) { state.step_ = step; }
  static void set_time(State& state, double time) { state.time_ = time; }
};

}  // namespace opflow
