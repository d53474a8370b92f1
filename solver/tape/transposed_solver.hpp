#pragma once

#include <opflow/solver/linear/krylov.hpp>

namespace opflow {

/// Solves (mass - step Jᵀ) z = b, where J is the Jacobian of some rates at a point. That is the adjoint of
/// Newton's equation, and so of an implicit stage or a steady state.
class TransposedSolver {
 public:
  /// The arguments that choose the equation. `given` has the time, and may replace the rates' arguments.
  static Fields equation(Fields given, const Field& point, double mass, double step);

  /// `rates` are by field. The equation `sample` tells which method suits.
  TransposedSolver(const Packing& packing, const NamedExprs& rates, const Fields& sample,
                   const SolverOptions& settings, KrylovKit::Kind kind);

  KrylovKit& kit() { return kit_; }
  /// With the kit's present preconditioner. Throws what refine() does.
  Refined solve(const Field& b, const Fields& equation, const std::string& place, Persistence persistence);

 private:
  KrylovKit kit_;
  Routine to_density_;
  Routine from_density_;
};

}  // namespace opflow
