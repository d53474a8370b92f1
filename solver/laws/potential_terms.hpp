// The force of a model's potential, such as the slope of a lake's bottom.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// Whether the law has a potential that is not a plain number.
bool has_slope(const ConservationLaw& law);

/// The polynomial through the nodal values of its height, also on quadrature grids. A field is such a
/// polynomial, so only then can its sum with the height be level between the nodes.
Expr interpolated_height(const ModelTraits::Potential& potential);
/// `e` with that in place of the height.
Expr with_interpolated_height(const ConservationLaw& law, const Expr& e);

/// What the pushed field's rate gains where the law does not go by flux differencing.
Expr force_of_potential(const ConservationLaw& law);

}  // namespace opflow
