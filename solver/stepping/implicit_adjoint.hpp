#pragma once

#include <opflow/solver/stepping/integrator.hpp>

namespace opflow {

/// `integrator`, which takes the steps of Kennedy and Carpenter's pair. If the equation is taped, each step
/// goes on the tape as one call, which is reversed by the implicit function rule. `stiff` has the implicit
/// terms by field, beside the equation's rates; without it, those are implicit themselves.
std::unique_ptr<Integrator> with_adjoint(std::unique_ptr<Integrator> integrator,
                                         const PackedEquation& equation, const State& state,
                                         const std::optional<NamedExprs>& stiff,
                                         const SolverOptions& settings);

}  // namespace opflow
