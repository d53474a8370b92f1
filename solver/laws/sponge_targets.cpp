#include <opflow/solver/laws/sponge_targets.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/extra_fields.hpp>
#include <opflow/solver/laws/plain_values.hpp>

namespace opflow {
namespace {

std::string attribute_name(const Expr& e) { return e.attribute().name(); }

const Expr& condition_named(const ConservationLaw& law, const std::string& boundary) {
  const std::span<const Expr> all = law.boundaries.expr().operands();
  const auto found = std::ranges::find(all, boundary, attribute_name);
  if (found != all.end()) return *found;
  throw InputError(current_place(), fmt::format("there is no boundary condition for '{}'", boundary),
                   suggest(boundary, names_of(all, attribute_name)));
}

ConservationLaw::Table exterior_states(const ConservationLaw& law, const std::string& boundary) {
  ConservationLaw::Table states;
  for (const Expr& state : condition_named(law, boundary).operands())
    states.emplace(attribute_name(state), state.operand(0));
  return states;
}

/// A wall gives a flux, or mirrors the interior state.
bool may_be_wall(const ConservationLaw& law, const std::string& boundary) {
  const Expr& condition = condition_named(law, boundary);
  if (law.boundary_flux.contains(boundary) && !law.boundary_flux.at(boundary).empty()) return true;
  if (law.model.open_boundaries.contains(boundary) || is_transmissive(condition)) return false;
  return std::ranges::any_of(condition.operands(), [&](const Expr& state) {
    return gives_state(condition, attribute_name(state)) && !fields_in(law, state.operand(0)).empty();
  });
}

bool needs_faces(const Expr& e) {
  return e.op() == Op::Normal || e.op() == Op::FaceArea || is_face_op(e.op());
}

}  // namespace

void check_sponge(const ConservationLaw& law, const std::string& boundary, const Expr& width) {
  const PlaceScope scope(nearest_place(width));
  if (!law.wave_speed || constant_value(*law.wave_speed) == 0.0)
    throw InputError(current_place(),
                     "a sponge takes its strength from the wave speed, but the equation has none",
                     "give wave_speed; an equation without waves needs no sponge");
  if (may_be_wall(law, boundary))
    throw InputError(current_place(),
                     fmt::format("a sponge needs an open boundary, but '{}' is like a wall: it gives a flux, "
                                 "or makes the state outside from that inside",
                                 boundary),
                     "give the undisturbed state, or take an open condition such as 'transmissive' or a "
                     "model's 'far_field'");
  if (!fields_in(law, width).empty() || contains(width, needs_faces) ||
      known_type(width).shape.value_or(Shape{}) != Shape{})
    throw InputError(current_place(), fmt::format("'{}' cannot be the width of a sponge", abbreviate(width)),
                     "give one length, without fields or the normal");
  if (const auto value = constant_value(width); value && !(*value > 0))
    throw width_not_positive(width, *value);
}

InputError width_not_positive(const Expr& width, double value) {
  return {nearest_place(width), fmt::format("the width of a sponge must be positive, but is {:g}", value),
          "give a length of a few elements, or leave the sponge out"};
}

std::vector<Expr> damped_fields(const ConservationLaw& law, const std::string& boundary) {
  // A scheme in `rhs` has no flux, but its fields have exterior states.
  const ConservationLaw::Table states = exterior_states(law, boundary);
  std::vector<Expr> fields;
  for (const Expr& field : law.fields)
    if (const std::string name = name_of(field); law.flux.contains(name) ||
                                                 law.two_point_flux.contains(name) ||
                                                 (states.contains(name) && !is_extra(law, name)))
      fields.push_back(field);
  return fields.empty() ? law.fields : fields;
}

std::optional<ConservationLaw::Table> given_target(const ConservationLaw& law, const std::string& boundary) {
  const ConservationLaw::Table states = exterior_states(law, boundary);
  ConservationLaw::Table target;
  for (const Expr& field : damped_fields(law, boundary)) {
    const auto state = states.find(name_of(field));
    if (state == states.end() || !fields_in(law, state->second).empty() ||
        contains(state->second, needs_faces))
      return std::nullopt;
    target.insert(*state);
  }
  return target;
}

}  // namespace opflow
