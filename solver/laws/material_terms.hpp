// What a law needs on the faces where its materials jump. The derivative of a material is a source on such a
// face, and the fields may jump there, while their fluxes balance that source.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// Whether a material in one of the terms jumps on a face. Nothing if none can.
std::optional<Expr> at_interface(const ConservationLaw& law, const std::vector<Expr>& terms);

/// By field, the values on faces whose lifts add to the rates. They are 0 where no material jumps.
ConservationLaw::Table interface_terms(const ConservationLaw& law);

/// Derivatives of materials that stand where a step in the material has no meaning.
std::vector<Expr> derivatives_without_steps(const ConservationLaw& law);

}  // namespace opflow
