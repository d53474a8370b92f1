// Second derivatives. Each derivative in a viscous flux takes in the jumps of its operand, and the flux on a
// face is a blend of the two sides', less a penalty. The schemes differ only in the blends and the penalty.
#include <algorithm>

#include <opflow/core/expr/formula.hpp>
#include <opflow/solver/flux_terms.hpp>

namespace opflow {
namespace {

bool is_derivative(const Expr& e) { return e.op() == Op::Grad || e.op() == Op::Div || e.op() == Op::Curl; }

/// Replaces the derivatives that the flux is a pointwise function of. Others, as in a sensor, stay.
Expr with_derivatives(const Expr& flux, const std::function<Expr(const Expr&)>& replace) {
  return rewrite_arguments(flux, [&](const Expr& e) { return is_derivative(e) ? replace(e) : e; });
}

bool is_input(const Expr& e) { return e.op() == Op::Annotate ? is_input(e.operand(0)) : e.op() == Op::Input; }

bool differentiates_only_inputs(const Expr& flux) {
  bool only = true;
  with_derivatives(flux, [&](const Expr& derivative) {
    only = only && is_input(derivative.operand(0));
    return derivative;
  });
  return only;
}

/// What the derivative makes of a step in its operand, across a face.
Expr across(const Expr& derivative, const Expr& step) {
  const Arg placed{step, derivative.place()};
  if (derivative.op() == Op::Grad) return outer(placed, normal());
  return derivative.op() == Op::Div ? dot(placed, normal()) : -cross(placed, normal());
}

/// The normal flux that such steps drive.
Expr response(const Expr& flux, const std::function<Expr(const Expr& operand)>& step) {
  const auto driven = [&](int times) {
    return with_derivatives(flux, [&](const Expr& derivative) {
      return times * across(derivative, step(derivative.operand(0)));
    });
  };
  return dot(own(driven(1) - driven(0)), normal());
}

/// The law's states, but for the fields that have Neumann data on that boundary.
Boundaries dirichlet_states(const ConservationLaw& law) {
  std::vector<Boundaries::Condition> conditions;
  for (const Expr& condition : law.boundaries.expr().operands()) {
    const std::string& boundary = condition.attribute().name();
    const auto given = law.boundary_viscous_flux.find(boundary);
    NamedExprs states;
    for (const Expr& state : condition.operands())
      if (given == law.boundary_viscous_flux.end() || !given->second.contains(state.attribute().name()))
        states.emplace_back(state.attribute().name(), state.operand(0));
    conditions.emplace_back(boundary, std::move(states), condition.place());
  }
  return Boundaries(conditions);
}

Expr at_boundary(const ConservationLaw& law) {
  Expr any = false;
  for (const Expr& condition : law.boundaries.expr().operands())
    any = any == Expr(false) ? covered(law, condition.attribute().name())
                             : any || covered(law, condition.attribute().name());
  return any;
}

/// The penalty, from the flux that the jumps would drive over a unit length.
Expr penalised(const ConservationLaw& law, const Boundaries& states, const Expr& driven) {
  if (!law.penalty && law.viscous_scheme != ViscousScheme::InteriorPenalty)
    return where(at_boundary(law), face_area() / element_volume() * driven, 0);
  const Expr reach = face_area() / min(element_volume(), exterior(element_volume(), states));
  return annotate(own(law.penalty.value_or(1)), Shape{}) * pow(order() + 1, 2) *
         where(at_boundary(law), 2, 1) * reach * driven;
}

}  // namespace

FluxTerms viscous_terms(const ConservationLaw& law, const Expr& field) {
  const Expr& flux = law.viscous_flux.at(name_of(field));
  const Boundaries states = dirichlet_states(law);
  const auto jump_of = [&](const Expr& e) { return jump(own(e), states); };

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
  const Arg traced = own(law.viscous_scheme == ViscousScheme::InteriorPenalty ? flux : corrected);
  const Expr inside = dot(interior(traced), normal()), outside = dot(exterior(traced, states), normal());
  const Expr common =
      inside + in_flux * (outside - inside) - penalised(law, states, avg(response(flux, jump_of), states));
  return {corrected, with_given_fluxes(law, law.boundary_viscous_flux, field, common, std::identity())};
}

std::optional<Expr> diffusivity(const ConservationLaw& law) {
  if (law.diffusivity) return law.diffusivity;
  std::optional<Expr> largest;
  for (const Expr& field : law.fields) {
    const auto flux = law.viscous_flux.find(name_of(field));
    if (flux == law.viscous_flux.end()) continue;
    // A flux of the bare fields' derivatives takes any step, and then need not depend on the state.
    const bool is_plain = differentiates_only_inputs(flux->second);
    const Expr nudge = is_plain ? 1 : 1e-3 * length(field) + 1e-9;
    const Expr driven = response(flux->second, [&](const Expr& e) {
      if (is_plain) return 0 * e + (name_of(e) == flux->first ? 1 : 0);
      return substitute({{"", e}}, {{flux->first, field + nudge}})[0].second - e;
    });
    const Expr rate = length(driven) / length(nudge + 0 * field);
    largest = largest ? max(*largest, rate) : rate;
  }
  return largest;
}

}  // namespace opflow
