// The Krylov solvers, as steady solves and implicit stages call them.
#pragma once

#include <opflow/solver/linear/krylov_kit.hpp>

namespace opflow {

/// Throws an InputError for a setting that is out of range. One that has no effect is dropped, with a
/// warning.
SolverOptions checked(SolverOptions settings);

struct Refined {
  Field solution;
  SolveReport report;
};

/// What a solve does if it stalls.
enum class Persistence : std::uint8_t {
  /// It gives up soon, as suits a preconditioner that is out of date.
  Slight,
  /// It goes on to stronger preconditioners.
  Modest,
  /// It also tries without any, which is futile where the caller can make the equation easier.
  Utmost,
};

/// Solves affine(x) = rhs by iterative refinement: passes of a Krylov method, each from the true residual,
/// until the error of each entry is known to be small beside that entry. Throws a NoConvergence if it cannot
/// be. `rhs` and `guess` are zero where absent. Errors start with `place`.
Refined refine(KrylovKit& kit, const std::optional<Field>& rhs, const std::optional<Field>& guess,
               const Fields& given, const std::string& place, Persistence persistence = Persistence::Utmost);

/// The iterations of both, one after the other.
SolveReport continued(SolveReport earlier, SolveReport later);

}  // namespace opflow
