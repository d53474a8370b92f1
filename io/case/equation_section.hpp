#pragma once

#include <opflow/io/case/type_checks.hpp>
#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// Refuses unknown keys in [equation].
void check_equation_keys(const Entry& root);

/// Reads [equation] and [source], and the fluxes that boundaries give outright.
ConservationLaw read_law(const Entry& root, const Mesh& mesh, Definitions& definitions, TypeChecks& checked);

/// right_hand_side() of that law or of a part of it, without the warnings that read_law() has given.
Operator rates_of_case(const ConservationLaw& law);

}  // namespace opflow
