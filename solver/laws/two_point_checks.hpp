// What flux differencing takes for granted of a two-point flux. A model's own needs no check.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// Refuses what shows in the form of the law: a quadrature, or a derivative of the fields.
void check_two_point_terms(const ConservationLaw& law);

}  // namespace opflow
