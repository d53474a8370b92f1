#pragma once

#include <opflow/solver/linear/krylov_kit.hpp>

namespace opflow {

/// One solve, by iterative refinement: passes of a Krylov method, each from the true residual, until the
/// error of each entry is known to be small. Throws a NoConvergence if it cannot be.
Krylov::Result refine(KrylovKit& kit, const Field& rhs, const std::optional<Field>& guess, Fields given);

}  // namespace opflow
