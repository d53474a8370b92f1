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

inline Expr sampled(const Expr& e, int quadrature) { return quadrature ? on_quadrature(e, quadrature) : e; }

std::string name_of(const Expr& field);

/// Whether the field has a two-point flux other than a model's.
bool has_typed_two_point_flux(const ConservationLaw& law, const std::string& field);

/// Whether a face takes the law's condition of that name.
Expr covered(const ConservationLaw& law, const std::string& boundary);
/// Whether it takes any.
Expr at_boundary(const ConservationLaw& law);

/// Normal fluxes, by the name of a condition.
using GivenFluxes = std::map<std::string, ConservationLaw::Table>;
bool gives_flux(const GivenFluxes& given, const Expr& condition, const std::string& field);

/// `elsewhere`, but convert(flux) on the boundaries that give the field's normal flux outright.
Expr with_given_fluxes(const ConservationLaw& law, const GivenFluxes& given, const Expr& field,
                       Expr elsewhere, const std::function<Expr(const Expr&)>& convert);

/// For a field that has a flux, but no numerical one.
void require_wave_speed(const ConservationLaw& law, const Expr& field);

/// Of the two sides of a face. The law has a wave speed.
Expr larger_speed(const ConservationLaw& law);

/// Rusanov's flux is the mean of the two normal fluxes plus half of this. The law has a wave speed.
Expr dissipation(const ConservationLaw& law, const Expr& field);

FluxTerms inviscid_terms(const ConservationLaw& law, const Expr& field);
FluxTerms viscous_terms(const ConservationLaw& law, const Expr& field);
/// What the field's flux adds to its rate, by flux differencing. `blending` is each element's share of finite
/// volumes on subcells.
Expr transport_on_lines(const ConservationLaw& law, const Expr& field, const std::optional<Expr>& blending);

/// Whether the law goes by flux differencing on a mesh that has lines, as a blend does.
inline bool may_use_lines(const ConservationLaw& law) {
  return law.quadrature == 0 || law.quadrature == Domain::kAutomaticQuadrature;
}

/// `law` is one that an Operator holds. A `blending` acts only where the law may use lines, and the mesh has
/// them.
NamedExprs rates_of(const ConservationLaw& law, const std::optional<Expr>& blending = {});

/// A flow below this share of the fastest wave runs along the boundary.
inline constexpr double kTangentialFlow = 1e-3;
/// Viscous terms do without a boundary condition only at an outflow. A face that gives them neither a value
/// nor a flux is insulated if the field's flux carries it along that face. Nothing if there can be none.
std::optional<Expr> insulated_faces(const ConservationLaw& law, const Expr& field);

}  // namespace opflow
