// Whether what a state remembers was made by the stepper that is about to use it.
#pragma once

#include <opflow/solver/stepping/packed_equation.hpp>

namespace opflow {

/// What a history was made with in this process, where host functions, kernels and arrays are known by their
/// identity.
struct HistoryOrigin {
  NamedExprs rates;
  Fields arguments;
  /// Of the state when it was adopted.
  double time;
  std::int64_t step;
};

/// Collective. The history as a checkpoint holds it: with fingerprints in the place of its origin.
Fields history_to_save(State state);

/// Knows a history by fingerprints, which are numbers in it and so pass through checkpoints.
class HistoryOwner {
 public:
  HistoryOwner(const Method& method, const PackedEquation& equation, const Operator& rates);

  /// Whether the method has an after_stage that `state` has not been through.
  bool needs_after_stage(const State& state) const;
  /// Collective. Drops a history that another method, equation, argument or mesh has left, and signs the
  /// rest.
  void adopt(State& state, const Fields& arguments) const;
  /// Empties the history but for its signature, so that the method starts afresh.
  static void forget(State& state);

 private:
  NamedExprs rates_;
  std::optional<double> after_stage_;
  /// All that a history depends on, but for the arguments among `inputs_`.
  std::string description_;
  std::vector<std::string> inputs_;
};

}  // namespace opflow
