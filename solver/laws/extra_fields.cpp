#include <opflow/solver/laws/extra_fields.hpp>

#include <algorithm>

#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/plain_values.hpp>

namespace opflow {
namespace {

using Table = ConservationLaw::Table;

/// A model's condition that gives the field no value lets none of it diffuse through.
void insulate(ConservationLaw& law, const Expr& field) {
  const std::string name = name_of(field);
  for (const Expr& condition : law.boundaries.expr().operands()) {
    const std::string& boundary = condition.attribute().name();
    const auto follows_interior = [&](const Expr& state) {
      return state.attribute().name() == name && contains(state, without_annotations(field));
    };
    if (law.model.remedies.contains(boundary) && std::ranges::any_of(condition.operands(), follows_interior))
      law.boundary_viscous_flux[boundary].emplace(name, 0 * field);
  }
}

/// Where a boundary gives the flux of the model's first field outright, as a wall does.
void follow_given_fluxes(ConservationLaw& law, const Expr& field) {
  const std::string leader = name_of(law.model.carrier.value_or(law.fields.front()));
  for (auto& [boundary, fluxes] : law.boundary_flux) {
    if (!fluxes.contains(leader)) continue;
    if (constant_value(fluxes.at(leader)) == 0.0)
      fluxes.emplace(name_of(field), 0 * field);
    else if (law.model.carrier)
      fluxes.emplace(name_of(field), concentration(law, field) * fluxes.at(leader));
  }
}

/// The flux is the concentration times the carrier's, plus a rest, which vanishes for a tracer. Between two
/// states the first part takes the carrier's own form, and the rest the plain mean.
void follow_carrier(ConservationLaw& law, const Expr& field) {
  const Expr& carrier = *law.model.carrier;
  const std::string name = name_of(field), leader = name_of(carrier);
  const Expr share = concentration(law, field), &flow = law.flux.at(leader);
  const Expr carried = known_type(field).shape == Shape{} ? share * flow : outer(share, flow);
  const Expr rest = dot(avg(law.flux.at(name) - carried, law.boundaries), normal());
  const auto between = [&](const Table& forms) {
    return avg(share, law.boundaries) * forms.at(leader) + rest;
  };

  if (law.two_point_flux.contains(leader) && !law.two_point_flux.contains(name)) {
    law.two_point_flux.emplace(name, between(law.two_point_flux));
    if (!has_typed_two_point_flux(law, leader))
      law.model.two_point_flux.emplace(name, law.two_point_flux.at(name));
  }
  if (!law.wave_speed) return;
  const Expr damping = larger_speed(law) * avg(carrier, law.boundaries) * jump(share, law.boundaries) / 2;
  for (Table* forms : {&law.numerical_flux, &law.model.face_flux, &law.model.subcell_flux})
    if (forms->contains(leader)) forms->emplace(name, between(*forms) + damping);
}

}  // namespace

bool is_extra(const ConservationLaw& law, const std::string& field) {
  return std::ranges::count(law.model.extra_fields, field) > 0;
}

Expr concentration(const ConservationLaw& law, const Expr& field) {
  const Expr& carrier = *law.model.carrier;
  return field / (law.model.potential ? where(carrier > 0, carrier, 1) : carrier);  // Land may be dry.
}

void complete_extra_fields(ConservationLaw& law) {
  for (const Expr& field : law.fields) {
    const std::string name = name_of(field);
    if (!is_extra(law, name)) continue;
    if (law.viscous_flux.contains(name)) insulate(law, field);
    if (!law.flux.contains(name)) continue;
    follow_given_fluxes(law, field);
    if (law.model.carrier && law.flux.contains(name_of(*law.model.carrier))) follow_carrier(law, field);
  }
}

}  // namespace opflow
