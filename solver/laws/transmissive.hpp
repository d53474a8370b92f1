#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

OPFLOW_BEGIN_API

/// The exterior states of a boundary through which a flow leaves or enters undisturbed, and which no viscous
/// flux crosses. Give the law its fields, its wave speed and what must stay positive first.
NamedExprs transmissive(const ConservationLaw& law, int dimension);

OPFLOW_END_API
