#include <opflow/solver/laws/scheme_checks.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/plain_values.hpp>

namespace opflow {
namespace {

/// Viscous terms ignore the states on a boundary where they have Neumann data.
void warn_of_idle_states(const ConservationLaw& law, const Expr& condition) {
  const auto given = law.boundary_viscous_flux.find(condition.attribute().name());
  if (given == law.boundary_viscous_flux.end()) return;
  for (const Expr& state : condition.operands()) {
    const std::string& field = state.attribute().name();
    const auto reads_it = [&](const auto& flux) {
      return !given->second.contains(flux.first) && differentiated_fields(law, flux.second).contains(field);
    };
    if (given->second.contains(field) && std::ranges::none_of(law.viscous_flux, reads_it))
      log_warning(nearest_place(state.operand(0)),
                  "this boundary gives the field's viscous flux, so its value has no effect",
                  "give the value or the flux, not both");
  }
}

}  // namespace

bool only_diffuses(const ConservationLaw& law) {
  const auto transports = [](const auto& source) { return contains(source.second, Op::Lift); };
  return !law.viscous_flux.empty() && law.flux.empty() && std::ranges::none_of(law.rhs, transports);
}

void check_magnitude(const Expr& value, const std::optional<Shape>& shape, std::string_view what) {
  if (shape && shape->size() > 1)
    throw TypeError(
        nearest_place(value), fmt::format("the {} is a scalar, but this has several components", what),
        "take the length of a vector v with length(v), or its normal component with abs(dot(v, n))");
  if (constant_value(value).value_or(0) < 0)
    throw InputError(nearest_place(value), fmt::format("the {} is negative", what), "give its magnitude");
}

void check_penalty(const Expr& penalty) {
  if (const auto value = constant_value(penalty); value && !(*value > 0))
    throw InputError(nearest_place(penalty), fmt::format("the penalty is {}", *value),
                     "give a number above 0, or leave it out");
}

void check_magnitudes(const ConservationLaw& law) {
  const auto check = [](const std::optional<Expr>& value, std::string_view what) {
    if (value) check_magnitude(*value, known_type(interior(*value)).shape, what);
  };
  if (law.penalty) check_penalty(*law.penalty);
  check(law.penalty, "penalty");
  check(law.diffusivity, "diffusivity");
  if (law.wave_speed != law.model.wave_speed) check(law.wave_speed, "wave speed");
}

void warn_of_idle_settings(const ConservationLaw& law,
                           const std::function<std::string(const std::string&)>& place_of) {
  if (only_diffuses(law))
    for (const Expr& condition : law.boundaries.expr().operands()) warn_of_idle_states(law, condition);
  if (!law.viscous_flux.empty()) return;
  const auto warn = [&](const std::string& member, std::string_view cause) {
    log_warning(place_of(member), cause, "leave it out");
  };
  if (!law.diffusivity) {  // With one, the automatic step reads them.
    constexpr std::string_view kCause = "the equation has no viscous flux, so this has no effect";
    if (law.viscous_scheme != ViscousScheme::Br1) warn("viscous_scheme", kCause);
    if (law.penalty) warn("penalty", kCause);
  }
  if (law.quadrature != 0 && law.flux.empty()) warn("quadrature", "the equation has no flux to integrate");
}

}  // namespace opflow
