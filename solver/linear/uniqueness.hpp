// A singular equation leaves more open than the levels of its fields: a free body may turn, and each part of
// a divided mesh has a level of its own. A solver then finds some solution, but not the one that time leads
// to.
#pragma once

#include <opflow/solver/linear/krylov_kit.hpp>

namespace opflow {

// All of these are collective.

/// Whether a weak term or a poor conductor holds modes that steps in time would take for free ones.
bool has_slow_modes(KrylovKit& kit);

/// The solution, with the guess's mean in each entry whose level is free.
Field with_levels_of(const Field& guess, const Field& solution, KrylovKit& kit);

/// False where that can be ruled out without a trial. The kit is preconditioned.
bool may_have_many_solutions(KrylovKit& kit);

/// Solves for a known change of `solution`, and tells whether that comes back, but for free levels.
bool is_only_solution(KrylovKit& kit, const Field& solution);

}  // namespace opflow
