#pragma once

#include <opflow/solver/linear/krylov.hpp>

namespace opflow {

/// Keeps the preconditioner of implicit stages for as many steps as it serves. The state's history tells
/// which it is and where it was computed, so that a restart finds the same.
class LaggedPreconditioner {
 public:
  /// The arguments of the stages' system at a time, for a step, and at a packed state.
  using Arguments = std::function<Fields(double time, double dt, const Field& point)>;

  /// `kit` must outlive it. `follows_state` says whether the system depends on the point.
  LaggedPreconditioner(KrylovKit& kit, bool follows_state) : kit_(kit), follows_state_(follows_state) {}

  /// Calls `take_stages` for a step from `state`, which gives the mean iterations of its solves. If an old
  /// preconditioner fails, it is called again with a new one. `history` is the trial's.
  void serve(const State& state, double dt, Fields& history, const Arguments& arguments,
             const std::function<double(Persistence)>& take_stages);

 private:
  KrylovKit& kit_;
  bool follows_state_;
  /// The choice, the time and the step of the kit's.
  std::optional<std::array<double, 3>> computed_;
};

}  // namespace opflow
