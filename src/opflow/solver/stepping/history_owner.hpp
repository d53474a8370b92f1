// Whether what a state remembers was made by the stepper that is about to use it.
#pragma once

#include <opflow/solver/stepping/packed_equation.hpp>

namespace opflow {

/// What the fingerprints in a history cannot tell apart: host functions, kernels and arrays. No checkpoint
/// can hold it.
struct HistoryOrigin {
  std::vector<Expr> rates;
  Fields arguments;
};

/// Knows a history by fingerprints, which are numbers in it and so pass through checkpoints.
class HistoryOwner {
 public:
  HistoryOwner(const Method& method, const PackedEquation& equation, const Operator& rates);

  /// Whether the method has an after_stage that `state` has not been through.
  bool needs_after_stage(const State& state) const;
  /// Drops a history that another method, equation or argument has left, and signs the rest.
  /// One from a checkpoint is kept only if `trusts_arrays` to be those that it was made with.
  void adopt(State& state, const Fields& arguments, bool trusts_arrays) const;

 private:
  std::vector<Expr> rates_;
  std::optional<double> after_stage_;
  /// All that a history depends on, but for the arguments among `inputs_`.
  std::string description_;
  std::vector<std::string> inputs_;
};

}  // namespace opflow
