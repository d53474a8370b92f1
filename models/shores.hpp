// Wetting and drying. No polynomial can follow the depth across a shore, so partly dry elements are of first
// order: finite volumes around their nodes on a mesh with lines, and elsewhere one finite volume each.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow::models {

/// value / depth, and 0 on dry land.
Expr per_depth(const Expr& value, const Expr& depth);

/// `law` is that of shallow water. In water thinner than `film`, rounding could swamp the velocity.
ModelTraits::FirstOrder shores(const ConservationLaw& law, const Expr& film);

}  // namespace opflow::models
