#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/composites.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/material_terms.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/laws/scheme_checks.hpp>
#include <opflow/solver/laws/stray_derivatives.hpp>

namespace opflow {
namespace {

using Table = ConservationLaw::Table;

void check_keys(const Table& table, const std::vector<std::string>& allowed, std::string_view lacking) {
  for (const auto& [name, e] : table)
    if (std::ranges::count(allowed, name) == 0)
      throw InputError(nearest_place(e), fmt::format("there is no {} '{}'", lacking, name),
                       suggest(name, allowed));
}

/// `table` holds what stands for the fields' `fluxes` on faces. `kind` is those fluxes' key.
void check_on_faces(const Table& table, const std::vector<std::string>& fields, const Table& fluxes,
                    std::string_view kind) {
  check_keys(table, fields, "field");
  for (const auto& [name, e] : table)
    if (!fluxes.contains(name))
      throw InputError(nearest_place(e),
                       fmt::format("this stands for {0}.{1} on faces, but '{1}' has no {0}", kind, name),
                       fmt::format("give {}.{}, or remove this", kind, name));
}

void check_terms(const ConservationLaw& law) {
  for (const Table* table : {&law.flux, &law.two_point_flux, &law.viscous_flux, &law.rhs})
    check_keys(*table, names_of(law.fields, name_of), "field");
  check_magnitudes(law);
  check_shock_settings(law);
  for (const Expr& field : law.fields)
    if (law.rhs.contains(name_of(field))) refuse_scalar_for_tensor(law.rhs.at(name_of(field)), field);
  refuse_derivatives_in_fluxes(law);
}

void check_face_tables(const ConservationLaw& law) {
  const std::vector<std::string> fields = names_of(law.fields, name_of);
  const auto conditions =
      names_of(law.boundaries.expr().operands(), [](const Expr& e) { return e.attribute().name(); });
  check_on_faces(law.numerical_flux, fields, law.flux, "flux");
  const auto check_given = [&](const GivenFluxes& given, const Table& fluxes, std::string_view kind) {
    for (const auto& [boundary, table] : given) {
      check_on_faces(table, fields, fluxes, kind);
      if (!table.empty())
        check_keys({{boundary, table.begin()->second}}, conditions, "boundary condition for");
    }
  };
  check_given(law.boundary_flux, law.flux, "flux");
  check_given(law.boundary_viscous_flux, law.viscous_flux, "viscous_flux");
}

/// Between nodes a two-point flux needs no boundary states, so its author need not give them.
void complete_two_point_fluxes(ConservationLaw& law) {
  const Expr none = Boundaries().expr();
  for (auto& [name, flux] : law.two_point_flux) {
    if (!law.flux.contains(name)) law.flux.emplace(name, consistent_flux(flux));
    flux = rewrite_bottom_up({&flux, 1},
                             [&](const Expr& e) { return e == none ? law.boundaries.expr() : e; })[0];
  }
}

/// Where nothing flows, no boundary is an outflow. One without a value or a flux is then insulated.
void insulate_open_boundaries(ConservationLaw& law) {
  if (!only_diffuses(law)) return;
  for (const Expr& condition : law.boundaries.expr().operands()) {
    const std::string& boundary = condition.attribute().name();
    if (condition.operands().empty() && !law.boundary_viscous_flux.contains(boundary))
      law.model.empty_conditions.push_back(condition);
    for (const Expr& field : law.fields)
      if (const std::string name = name_of(field); !law.wave_speed && law.viscous_flux.contains(name) &&
                                                   leaves_viscous_terms_open(law, condition, name))
        law.boundary_viscous_flux[boundary].emplace(name, 0 * field);
  }
}

/// `e` with the polynomial through the potential's nodal values in its place, also on quadrature grids. A
/// field is such a polynomial, so only then can its sum with the potential be level between the nodes.
Expr with_interpolated(const ModelTraits::Potential& potential, const Expr& e) {
  const Expr& height = without_annotations(potential.height);
  if (constant_value(height)) return e;
  const Expr interpolant(Op::Store, {height}, std::string(), height.place());
  return rewrite_bottom_up({&e, 1}, [&](const Expr& node) { return node == height ? interpolant : node; })[0];
}

Expr sampled(const Expr& e, int quadrature) { return quadrature ? on_quadrature(e, quadrature) : e; }

/// The gradient is discretized just as the fluxes are, so that at rest the two cancel with any rule. Each
/// side takes half of a step in the height. With the other side's weight on it, small waves gain no energy
/// there.
Expr force_of(const ModelTraits::Potential& potential, const ConservationLaw& law) {
  const Expr height = with_interpolated(potential, potential.height), n = normal();
  const int degree = law.quadrature;
  const Expr weak = lift(sampled(interior(height) * n, degree)) - weak_grad(sampled(height, degree));
  const Expr slope = degree ? weak : unless_aliased(grad(height), (grad(height) + weak) / 2);
  const Expr weight = exterior(with_interpolated(potential, potential.weight), law.boundaries);
  return lift(sampled(weight * jump(height, law.boundaries) / 2 * n, degree)) - potential.weight * slope;
}

std::optional<FluxTerms> inviscid_flux(const ConservationLaw& law, const Expr& field) {
  if (!law.flux.contains(name_of(field))) return std::nullopt;
  FluxTerms inviscid = inviscid_terms(law, field);
  if (const auto& potential = law.model.potential) {
    inviscid.volume = with_interpolated(*potential, inviscid.volume);
    if (!law.numerical_flux.contains(name_of(field)))
      inviscid.common = with_interpolated(*potential, inviscid.common);
  }
  return inviscid;
}

/// The strong form has sparser matrices, but conserves only where a face's flux is the trace of the one
/// inside: at the nodes of flat faces.
Expr rate_from(const FluxTerms& flux, const Expr& field, int quadrature) {
  // The compiler, which knows the order, refuses too weak a rule for what is marked as a flux.
  const Expr volume = quadrature ? expect(flux.volume, field, Role::Flux) : flux.volume;
  const Expr weak = weak_div(sampled(volume, quadrature)) - lift(sampled(flux.common, quadrature));
  return quadrature || !flux.lifted_mismatch ? weak
                                             : by_shape(*flux.lifted_mismatch - div(flux.volume), weak);
}

/// The mean of the inviscid flux's strong and weak forms. Where they differ, either alone would feed the
/// energy of waves. A viscous flux stays in the weak form, which is the adjoint of its gradients.
Expr skew_rate(const Expr& inviscid, const std::optional<FluxTerms>& viscous, const Expr& common) {
  const Expr weak = viscous ? weak_div(inviscid / 2 - viscous->volume) : weak_div(inviscid) / 2;
  return weak - div(inviscid) / 2 + lift(dot(interior(inviscid), normal()) / 2 - common);
}

std::optional<Expr> transport_of(const ConservationLaw& law, const Expr& field) {
  const std::optional<FluxTerms> inviscid = inviscid_flux(law, field);
  std::optional<FluxTerms> viscous;
  if (law.viscous_flux.contains(name_of(field))) viscous = viscous_terms(law, field);
  if (!inviscid && !viscous) return std::nullopt;
  if (!inviscid) return rate_from({-viscous->volume, -viscous->common}, field, law.quadrature);
  const FluxTerms net =
      viscous ? FluxTerms{inviscid->volume - viscous->volume, inviscid->common - viscous->common} : *inviscid;
  const Expr usual = rate_from(net, field, law.quadrature);
  return law.quadrature ? usual : unless_aliased(usual, skew_rate(inviscid->volume, viscous, net.common));
}

Expr rate_of(const ConservationLaw& law, const Expr& field, const std::optional<Expr>& transport,
             bool has_force) {
  const std::string name = name_of(field);
  Expr rate = expect(law.rhs.contains(name) ? with_skew_derivatives(law, law.rhs.at(name)) : Expr(0), field,
                     Role::Value);
  if (transport) rate = law.rhs.contains(name) ? *transport + rate : *transport;
  const auto& potential = law.model.potential;
  return has_force && potential && potential->pushed == name ? rate + force_of(*potential, law) : rate;
}

Expr rate_on_lines(ConservationLaw law, const Expr& field, const std::optional<Expr>& blending) {
  law.quadrature = 0;
  if (!law.flux.contains(name_of(field))) return rate_of(law, field, transport_of(law, field), true);
  Expr transport = transport_on_lines(law, field, blending);
  if (law.viscous_flux.contains(name_of(field))) {
    const FluxTerms viscous = viscous_terms(law, field);
    transport = transport - weak_div(viscous.volume) + lift(viscous.common);
  }
  return rate_of(law, field, transport, law.model.nonconservative.empty());
}

}  // namespace

NamedExprs rates_of(const ConservationLaw& law, const std::optional<Expr>& blending) {
  const PlaceScope lifted(Place{});
  const bool uses_lines = law.quadrature == Domain::kAutomaticQuadrature ||
                          (law.quadrature == 0 && (blending || !law.two_point_flux.empty()));
  const bool needs_lines = !law.two_point_flux.empty() && !law.model.owns_two_point_flux;
  NamedExprs rates;
  for (const Expr& field : law.fields) {
    const std::string name = name_of(field);
    const auto finished = [&](const Expr& rate, const auto& lift_of) {
      const Table& terms = law.model.on_interfaces;
      return terms.contains(name) ? rate + lift_of(terms.at(name)) : rate;
    };
    const auto on_lines = [&] { return finished(rate_on_lines(law, field, blending), lumped_lift); };
    const auto elsewhere = [&] {
      return finished(rate_of(law, field, transport_of(law, field), true),
                      [&](const Expr& term) { return lift(sampled(term, law.quadrature)); });
    };
    rates.emplace_back(name, needs_lines  ? on_lines()
                             : uses_lines ? where(has_lines(), on_lines(), elsewhere())
                                          : elsewhere());
  }
  return rates;
}

Operator right_hand_side(const ConservationLaw& law) {
  const PlaceScope lifted(Place{});  // What is built from a term points at that term, and not at this call.
  const auto whole = std::make_shared<ConservationLaw>(law);
  complete_two_point_fluxes(*whole);
  check_terms(*whole);
  whole->model.on_interfaces = interface_terms(*whole);
  add_sources(*whole, std::exchange(whole->rhs, {}));
  check_face_tables(*whole);
  warn_of_idle_settings(*whole, [&](const std::string& member) {
    const bool may_be_models = law.model.wave_speed && (member == "shock_indicator" || member == "positive");
    return may_be_models ? "" : "ConservationLaw::" + member;
  });
  insulate_open_boundaries(*whole);
  Operator op(rates_of(*whole));
  op.law_ = whole;
  return op;
}

}  // namespace opflow
