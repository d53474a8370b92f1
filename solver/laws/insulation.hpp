// Viscous terms do without a boundary condition only at an outflow. Where no flow crosses, a boundary that
// gives them neither a value nor a flux is insulated.
#pragma once

#include <opflow/solver/laws/derivatives.hpp>

namespace opflow {

/// A flow below this share of the fastest wave runs along the boundary.
inline constexpr double kTangentialFlow = 1e-3;

/// The faces of such boundaries along which the field's flux carries it. Nothing if there can be none.
std::optional<Expr> insulated_faces(const ConservationLaw& law, const Expr& field);

}  // namespace opflow
