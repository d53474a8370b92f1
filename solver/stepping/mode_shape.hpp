// What a packed vector looks like on the mesh, for the messages and the verdicts on instability.
#pragma once

#include <opflow/solver/state.hpp>

namespace opflow {

inline constexpr std::string_view kUnstableSchemeHint =
    "check the signs in the numerical flux and of the diffusion, the penalty and the boundary conditions; a "
    "nonlinear flux may need quadrature";

/// `state` with other packed values.
State holding(State state, const Field& packed);

/// "(x, y)": the centre of the element in which the entry is largest. Collective.
std::string peak_of(const State& state, int entry);

/// For each entry, in the elements where it is near its extremes: the share of its energy that lies in the
/// upper half of the degrees, or in jumps. It is near 0 for anything that the mesh resolves.
std::vector<double> roughness(const State& state);

}  // namespace opflow
