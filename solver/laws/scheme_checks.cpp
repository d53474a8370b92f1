#include <opflow/solver/laws/scheme_checks.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/laws/characteristics.hpp>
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
    if (given->second.contains(field) && gives_state(condition, field) &&
        std::ranges::none_of(law.viscous_flux, reads_it))
      log_warning(nearest_place(state.operand(0)),
                  "this boundary gives the field's viscous flux, so its value has no effect",
                  "give the value or the flux, not both");
  }
}

void require_value_of_fields(const ConservationLaw& law, const Expr& value, const Type& type,
                             std::string_view what) {
  const Place place = nearest_place(value);
  if (fields_in(law, value).empty())
    throw InputError(place, fmt::format("{} must depend on the fields, but is '{}'", what, abbreviate(value)),
                     "write it with at least one field");
  if (type.domain && *type.domain != Domain::volume())
    throw TypeError(place,
                    fmt::format("{} needs a value at each node, but '{}' is of the domain {}", what,
                                abbreviate(value), to_string(*type.domain)),
                    "write it without the normal, the sides of a face, reductions and quadrature grids");
  if (type.dtype == DType::Bool)
    throw TypeError(place, fmt::format("{} is a number, but '{}' is a condition", what, abbreviate(value)),
                    "give the quantity itself: for u < 1, write 1 - u");
}

bool has_flux(const ConservationLaw& law) { return !law.flux.empty() || !law.two_point_flux.empty(); }

}  // namespace

bool only_diffuses(const ConservationLaw& law) {
  const auto transports = [](const auto& source) { return contains(source.second, Op::Lift); };
  return !law.viscous_flux.empty() && !has_flux(law) && std::ranges::none_of(law.rhs, transports);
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

void check_shock_indicator(const ConservationLaw& law, const Expr& value, const Type& type) {
  require_value_of_fields(law, value, type, "the shock indicator");
}

void check_constraint(const ConservationLaw& law, const Expr& value, const Type& type) {
  require_value_of_fields(law, value, type, "what is to stay positive");
  if (type.shape && type.shape->size() > 1)
    throw TypeError(nearest_place(value), fmt::format("'{}' has several components", abbreviate(value)),
                    "list each one that is to stay positive");
  if (!is_pointwise_in(value, fields_in(law, value)))
    throw InputError(
        nearest_place(value),
        fmt::format(
            "'{}' is not a function of the fields' values at one point, so no limiter can keep it positive",
            abbreviate(value)),
        "write it without derivatives, filters and reductions of the fields");
}

void check_shock_settings(const ConservationLaw& law) {
  if (law.shock_indicator) check_shock_indicator(law, *law.shock_indicator, known_type(*law.shock_indicator));
  for (const Expr& value : law.positive) check_constraint(law, value, known_type(value));
}

void warn_of_idle_settings(const ConservationLaw& law,
                           const std::function<std::string(const std::string&)>& place_of) {
  if (only_diffuses(law))
    for (const Expr& condition : law.boundaries.expr().operands()) warn_of_idle_states(law, condition);
  const auto warn = [&](const std::string& member, std::string_view cause) {
    if (const std::string place = place_of(member); !place.empty()) log_warning(place, cause, "leave it out");
  };
  const bool is_off = law.shock_capturing == ShockCapturing::Never;
  if (is_off || !has_flux(law)) {
    const std::string_view cause = is_off
                                       ? "shock capturing is off, so this has no effect"
                                       : "the equation has no flux and thus no shocks, so this has no effect";
    if (law.shock_capturing == ShockCapturing::Always) warn("shock_capturing", cause);
    if (law.shock_indicator) warn("shock_indicator", cause);
    if (!law.positive.empty()) warn("positive", cause);
  }
  if (!law.viscous_flux.empty()) return;
  if (!law.diffusivity) {  // With one, the automatic step reads them.
    constexpr std::string_view kCause = "the equation has no viscous flux, so this has no effect";
    if (law.viscous_scheme != ViscousScheme::Br1) warn("viscous_scheme", kCause);
    if (law.penalty) warn("penalty", kCause);
  }
  if (law.quadrature != 0 && !has_flux(law)) warn("quadrature", "the equation has no flux to integrate");
}

}  // namespace opflow
