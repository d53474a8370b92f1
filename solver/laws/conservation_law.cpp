#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/composites.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/extra_fields.hpp>
#include <opflow/solver/laws/material_terms.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/laws/potential_terms.hpp>
#include <opflow/solver/laws/scheme_checks.hpp>
#include <opflow/solver/laws/stray_derivatives.hpp>
#include <opflow/solver/laws/two_point_checks.hpp>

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
  check_two_point_terms(law);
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

/// A program may change the flux in a model's law. The model's other forms of it would then hide the change.
void drop_outdated_fluxes(ConservationLaw& law) {
  for (const auto& [name, flux] : law.model.flux) {
    if (law.flux.contains(name) && law.flux.at(name) == flux) continue;
    if (!has_typed_two_point_flux(law, name)) law.two_point_flux.erase(name);
    law.model.face_flux.erase(name);
    law.model.subcell_flux.erase(name);
  }
}

/// Between nodes a two-point flux needs no boundary states, so its author need not give them.
void complete_two_point_fluxes(ConservationLaw& law) {
  const Expr none = Boundaries().expr();
  law.model.owns_two_point_flux = true;
  for (auto& [name, flux] : law.two_point_flux) {
    if (!has_typed_two_point_flux(law, name)) continue;
    law.model.owns_two_point_flux = false;
    if (constant_value(flux)) flux = flux + 0 * avg(input(name));  // A number has no sides.
    flux = rewrite_bottom_up({&flux, 1},
                             [&](const Expr& e) { return e == none ? law.boundaries.expr() : e; })[0];
    if (!law.flux.contains(name)) law.flux.emplace(name, consistent_flux(flux));
  }
}

/// Puts a model's own flux on faces where the default would be Rusanov's. Like that, it follows the law's
/// wave speed.
void adopt_model_fluxes(ConservationLaw& law) {
  const auto with_speed = [&](const Expr& flux) {
    return rewrite_bottom_up({&flux, 1}, [&](const Expr& e) {
      return e == law.model.wave_speed ? abs(law.wave_speed.value_or(e)) : e;
    })[0];
  };
  std::erase_if(law.model.face_flux, [&](const auto& named) {
    return law.numerical_flux.contains(named.first) || has_typed_two_point_flux(law, named.first);
  });
  for (const auto& [name, flux] : law.model.face_flux) law.numerical_flux.emplace(name, with_speed(flux));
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

std::optional<FluxTerms> inviscid_flux(const ConservationLaw& law, const Expr& field) {
  if (!law.flux.contains(name_of(field))) return std::nullopt;
  FluxTerms inviscid = inviscid_terms(law, field);
  inviscid.common = with_interpolated_height(law, inviscid.common);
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

/// What a model's nonconservative terms add to a rate, where no pairs of nodes take them in.
std::optional<Expr> force_on(const ConservationLaw& law, const std::string& name) {
  if (has_slope(law) && law.model.potential->pushed == name) return force_of_potential(law);
  if (!law.model.nonconservative_products.contains(name)) return std::nullopt;
  const Expr& product = law.model.nonconservative_products.at(name);
  const Expr within = law.quadrature ? project(on_quadrature(product, law.quadrature)) : product;
  return -within - lift(sampled(law.model.nonconservative.at(name), law.quadrature));
}

Expr rate_of(const ConservationLaw& law, const Expr& field, const std::optional<Expr>& transport,
             bool has_force) {
  const std::string name = name_of(field);
  Expr rate = expect(law.rhs.contains(name) ? with_skew_derivatives(law, law.rhs.at(name)) : Expr(0), field,
                     Role::Value);
  if (transport) rate = law.rhs.contains(name) ? *transport + rate : *transport;
  const std::optional<Expr> force = has_force ? force_on(law, name) : std::nullopt;
  return force ? rate + *force : rate;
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
  drop_outdated_fluxes(*whole);
  complete_two_point_fluxes(*whole);
  check_terms(*whole);
  whole->model.on_interfaces = interface_terms(*whole);
  add_sources(*whole, std::exchange(whole->rhs, {}));
  complete_extra_fields(*whole);
  adopt_model_fluxes(*whole);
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
