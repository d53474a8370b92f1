// Derivatives of the fields outside a viscous flux. As written they see one element alone, and no scheme
// converges with those. Each gets its terms on faces, or is refused.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// Adds `sources` to the law's rhs. The divergence of a function of derivatives goes to the viscous flux, and
/// first derivatives take in the jumps. A source that has a lift of its own is its author's scheme.
void add_sources(ConservationLaw& law, const ConservationLaw::Table& sources);

/// Throws an InputError for a flux that is a viscous one.
void refuse_derivatives_in_fluxes(const ConservationLaw& law);

/// Adds to the entry of that name, if there is one.
void add_term(ConservationLaw::Table& table, const std::string& name, const Expr& term);

}  // namespace opflow
