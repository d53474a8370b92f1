// Tries a typed two-point flux on values.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/state.hpp>

namespace opflow {

/// Collective. Refuses a two-point flux that is not symmetric, not linear in the normal, or not consistent
/// with the flux. It tries them on pairs of states that are like `state`, in float64 on the host.
void try_two_point_fluxes(const ConservationLaw& law, const State& state, const Fields& arguments);

}  // namespace opflow
