// Fields that a user adds to a model's, such as a tracer in a gas.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

bool is_extra(const ConservationLaw& law, const std::string& field);

/// The field over the law's carrier, which it must have.
Expr concentration(const ConservationLaw& law, const Expr& field);

/// Gives them a counterpart to each form of the carrier's flux, so that a uniform concentration stays
/// uniform, and closes the model's walls to them. What the law gives for them already stays.
void complete_extra_fields(ConservationLaw& law);

}  // namespace opflow
