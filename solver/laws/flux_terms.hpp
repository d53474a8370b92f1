// What the parts of a conservation law's template share.
#pragma once

#include <opflow/core/expr/graph.hpp>
#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// One field's flux, in the forms that the rate is made of.
struct FluxTerms {
  Expr volume;
  /// The common normal flux.
  Expr common;
  /// The lift of this side's normal flux less the common one, if there is a strong form.
  std::optional<Expr> lifted_mismatch;
};

inline Expr expect(const Expr& e, const Expr& field, Role role) {
  return {Op::Expect, {e, field}, role, nearest_place(e)};
}

std::string name_of(const Expr& field);

/// Whether a face takes the law's condition of that name.
Expr covered(const ConservationLaw& law, const std::string& boundary);

/// Normal fluxes, by the name of a condition.
using GivenFluxes = std::map<std::string, ConservationLaw::Table>;
bool gives_flux(const GivenFluxes& given, const Expr& condition, const std::string& field);

/// `elsewhere`, but convert(flux) on the boundaries that give the field's normal flux outright.
Expr with_given_fluxes(const ConservationLaw& law, const GivenFluxes& given, const Expr& field,
                       Expr elsewhere, const std::function<Expr(const Expr&)>& convert);

/// Of the two sides of a face. The law has a wave speed.
Expr larger_speed(const ConservationLaw& law);

/// Rusanov's flux is the mean of the two normal fluxes plus half of this. The law has a wave speed.
Expr dissipation(const ConservationLaw& law, const Expr& field);

FluxTerms inviscid_terms(const ConservationLaw& law, const Expr& field);
FluxTerms viscous_terms(const ConservationLaw& law, const Expr& field);

/// A flow below this share of the fastest wave runs along the boundary.
inline constexpr double kTangentialFlow = 1e-3;
/// Viscous terms do without a boundary condition only at an outflow. A face that gives them neither a value
/// nor a flux is insulated if the field's flux carries it along that face. Nothing if there can be none.
std::optional<Expr> insulated_faces(const ConservationLaw& law, const Expr& field);

}  // namespace opflow
