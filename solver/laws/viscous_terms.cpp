// Second derivatives. Each derivative in a viscous flux takes in the jumps of its operand, and the flux on a
// face is a blend of the two sides', less a penalty. The schemes differ only in the blends and the penalty.
#include <algorithm>
#include <functional>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/extra_fields.hpp>

namespace opflow {
namespace {

/// Trace inequalities assure that the interior penalty scheme is stable with this, at any order and on
/// any shape.
constexpr double kLeastInteriorPenalty = 0.8;

bool differentiates_only_inputs(const Expr& flux) {
  return std::ranges::all_of(derivatives_of(flux), [](const Expr& derivative) {
    return without_annotations(derivative.operand(0)).op() == Op::Input;
  });
}

/// Refuses a derivative of a field under another operator on the volume: it would take in no jumps.
void check_derivatives(const ConservationLaw& law, const Expr& formula, const Expr* outer = nullptr) {
  rewrite_arguments(formula, [&](const Expr& e) {
    if (outer && is_field_derivative(law, e))
      throw InputError(nearest_place(*outer),
                       "a viscous flux takes only first derivatives of the fields, and only "
                       "pointwise functions of them, but has '" +
                           abbreviate(*outer) + "'",
                       "write such a term in rhs, each derivative with the lift of its own jumps");
    if (is_volume_op(e.op()) || e.op() == Op::OnQuadrature)
      check_derivatives(law, e.operand(0), outer ? outer : &e);
    return e;
  });
}

/// The normal flux that steps in the operands of the derivatives drive. If the flux is not linear in them,
/// the scheme takes what the steps alone would drive, since a tangent may vanish where a penalty is needed.
Expr response(const Expr& flux, const std::function<Expr(const Expr& operand)>& step) {
  const auto driven = [&](const Expr& s) {
    return with_derivatives(
        flux, [&](const Expr& derivative) { return s * across(derivative, step(derivative.operand(0))); });
  };
  return dot(secant(driven), normal());
}

Boundaries without_states(const ConservationLaw& law,
                          const std::function<bool(const Expr& condition, const std::string& field)>& drops) {
  std::vector<Boundaries::Condition> conditions;
  for (const Expr& condition : law.boundaries.expr().operands()) {
    NamedExprs states;
    for (const Expr& state : condition.operands())
      if (!drops(condition, state.attribute().name()))
        states.emplace_back(state.attribute().name(), state.operand(0));
    conditions.emplace_back(condition.attribute().name(), std::move(states), condition.place());
  }
  return Boundaries(conditions);
}

/// The law's states, but for the fields that have Neumann data on that boundary.
/// If `field` is an extra one, its carrier's state goes with its own, or the concentration would jump.
Boundaries dirichlet_states(const ConservationLaw& law, const std::string& field) {
  return without_states(law, [&](const Expr& condition, const std::string& name) {
    return gives_flux(law.boundary_viscous_flux, condition, name) ||
           (is_extra(law, field) && gives_flux(law.boundary_viscous_flux, condition, field));
  });
}

/// The states of a transmissive boundary are meant for waves. To the field's viscous terms it is insulated.
ConservationLaw insulated_where_transmissive(ConservationLaw law, const Expr& field) {
  for (const Expr& condition : law.boundaries.expr().operands())
    if (is_transmissive(condition))
      law.boundary_viscous_flux[condition.attribute().name()].emplace(name_of(field), 0 * field);
  law.boundaries =
      without_states(law, [](const Expr& condition, const auto&) { return is_transmissive(condition); });
  return law;
}

/// The velocity at which the field's flux carries it, if that flux is linear in it.
std::optional<Expr> velocity_of(const ConservationLaw& law, const Expr& field) {
  const auto flux = law.flux.find(name_of(field));
  const Expr& q = without_annotations(field);
  const auto is_variable = [&](const Expr& e) { return e == q || is_field_derivative(law, e); };
  if (flux == law.flux.end() || !contains(flux->second, q) || !is_linear_formula(flux->second, is_variable))
    return std::nullopt;
  return secant([&](const Expr& s) { return substitute({*flux}, {{flux->first, 0 * q + s}})[0].second; });
}

/// The penalty, from the flux that the jumps would drive over a unit length.
Expr penalised(const ConservationLaw& law, const Boundaries& states, const Expr& driven) {
  if (!law.penalty && law.viscous_scheme != ViscousScheme::InteriorPenalty)
    return where(at_boundary(law), face_area() / element_volume() * driven, 0);
  const Expr volume(Op::PenaltyVolume, {}, {}, current_place());
  const Expr reach = face_area() / min(volume, exterior(volume, states));
  Expr factor = annotate(law.penalty.value_or(1), Shape{});
  if (law.penalty && law.viscous_scheme == ViscousScheme::InteriorPenalty)
    factor = max(factor, kLeastInteriorPenalty);
  return factor * pow(order() + 1, 2) * where(at_boundary(law), 2, 1) * reach * driven;
}

Expr small_step(const Expr& field) { return 1e-3 * length(field) + 1e-9; }

/// Over a finite step, which sees past the point where a formula such as u^2 is flat, and through a call.
Expr change(const Expr& e, const Expr& field, const Expr& step) {
  return secant(
      [&](const Expr& s) { return substitute({{"", e}}, {{name_of(field), field + s * step}})[0].second; });
}

Expr self_diffusion(const Expr& flux, const Expr& field) {
  // A flux of the bare fields' derivatives takes any step, and then need not depend on the state.
  const bool is_plain = differentiates_only_inputs(flux);
  const Expr step = is_plain ? 1 : small_step(field);
  const Expr driven = response(flux, [&](const Expr& e) {
    return is_plain ? 0 * e + (name_of(e) == name_of(field) ? 1 : 0) : change(e, field, step);
  });
  return length(driven) / length(step + 0 * field);
}

/// Whether a boundary's flux follows the field's value, as in a Robin condition.
bool is_exchange(const Expr& given, const Expr& field) {
  return contains(given, without_annotations(field)) && !contains(given, is_derivative);
}

/// A diffusivity that limits the step at least as much.
Expr exchange_as_diffusion(const Expr& given, const Expr& field) {
  const Expr step = small_step(field),
             transfer = length(change(given, field, step)) / length(step + 0 * field);
  return 24 * transfer * element_volume() / (face_area() * (order() + 2) * (order() + 3));
}

}  // namespace

std::optional<Expr> insulated_faces(const ConservationLaw& law, const Expr& field) {
  const std::optional<Expr> carrier = velocity_of(law, field);
  if (!carrier) return std::nullopt;
  const Expr velocity = interior(*carrier);
  const Expr crossing = length(dot(velocity, normal())) - kTangentialFlow * length(velocity);

  std::optional<Expr> insulated;
  for (const Expr& condition : law.boundaries.expr().operands()) {
    if (!leaves_viscous_terms_open(law, condition, name_of(field))) continue;
    // By element, since an outflow may come to rest at a point, as it does at a wall.
    const Expr open = covered(law, condition.attribute().name());
    const Expr faces = open && element_maximum(where(open, crossing, 0)) <= 0;
    insulated = insulated ? *insulated || faces : faces;
  }
  return insulated;
}

FluxTerms viscous_terms(const ConservationLaw& given, const Expr& field) {
  const ConservationLaw law = insulated_where_transmissive(given, field);
  const Expr& flux = law.viscous_flux.at(name_of(field));
  check_derivatives(law, flux);
  if (law.viscous_scheme == ViscousScheme::InteriorPenalty && !is_linear_in_derivatives(law, flux))
    throw InputError(
        nearest_place(flux),
        "the interior penalty scheme needs a viscous flux that is linear in the derivatives, and this is not",
        R"(set viscous_scheme to "br1" or "ldg")");
  const Boundaries states = dirichlet_states(law, name_of(field));
  const auto jump_of = [&](const Expr& e) { return jump(e, states); };

  // The other side's shares in the value on a face, and in the flux.
  const Expr share = law.viscous_scheme == ViscousScheme::Ldg
                         ? where(Expr(Op::FacesForward, {}, {}, {}), 1.0, 0.0)
                         : Expr(0.5);
  const Expr in_value = where(at_boundary(law), 1, share), in_flux = where(at_boundary(law), 1, 1 - share);

  const Expr corrected =
      expect(with_derivatives(flux,
                              [&](const Expr& derivative) {
                                return derivative -
                                       lift(across(derivative, in_value * jump_of(derivative.operand(0))));
                              }),
             field, Role::Flux);
  const Expr traced = law.viscous_scheme == ViscousScheme::InteriorPenalty ? flux : corrected;
  const Expr inside = dot(interior(traced), normal()), outside = dot(exterior(traced, states), normal());
  Expr common =
      inside + in_flux * (outside - inside) - penalised(law, states, avg(response(flux, jump_of), states));
  if (const auto insulated = insulated_faces(law, field)) common = where(*insulated, 0, common);
  return {corrected, with_given_fluxes(law, law.boundary_viscous_flux, field, common, std::identity())};
}

std::optional<Expr> diffusivity(const ConservationLaw& law) {
  std::optional<Expr> largest = law.diffusivity;
  for (const Expr& field : law.fields) {
    const auto flux = law.viscous_flux.find(name_of(field));
    if (flux == law.viscous_flux.end() || law.diffusivity) continue;
    const Expr rate = self_diffusion(flux->second, field);
    largest = largest ? max(*largest, rate) : rate;
  }
  for (const Expr& field : law.fields)
    for (const auto& [boundary, fluxes] : law.boundary_viscous_flux)
      if (const auto flux = fluxes.find(name_of(field));
          largest && flux != fluxes.end() && is_exchange(flux->second, field))
        largest = *largest + where(covered(law, boundary), exchange_as_diffusion(flux->second, field), 0);
  return largest;
}

}  // namespace opflow
