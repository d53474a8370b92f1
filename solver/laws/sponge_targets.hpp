// What a boundary's condition means for a sponge.
#pragma once

#include <opflow/core/base/error.hpp>
#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// Throws an InputError at `width` unless the law has waves, and that boundary lets them leave.
void check_sponge(const ConservationLaw& law, const std::string& boundary, const Expr& width);
InputError width_not_positive(const Expr& width, double value);

/// Those that waves carry to the boundary, and that its sponge therefore damps.
std::vector<Expr> damped_fields(const ConservationLaw& law, const std::string& boundary);

/// The exterior states of those fields, if all are given as formulas that also hold inside the mesh.
std::optional<ConservationLaw::Table> given_target(const ConservationLaw& law, const std::string& boundary);

}  // namespace opflow
