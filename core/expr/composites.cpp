#include <opflow/core/expr/composites.hpp>

#include <array>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/shocks.hpp>

namespace opflow {
namespace {

using Args = std::span<const Arg>;

int quadrature_degree(const Arg& a) {
  const std::optional<std::int64_t> degree = constant_integer(a.expr);
  if (degree && *degree >= 0 && *degree <= Domain::kMaxQuadrature) return static_cast<int>(*degree);
  throw InputError(a.place, fmt::format("'{}' is not the degree of a quadrature rule", abbreviate(a.expr)),
                   fmt::format("write out a whole number from 0 to {}", Domain::kMaxQuadrature));
}

template <auto wavelet>
Expr with_any_delay(Args v) {
  return wavelet(v[0], v[1], v.size() == 2 ? std::nullopt : std::optional(v[2].expr));
}

}  // namespace

void check_constant(const Arg& a, std::string_view what, bool (*is_valid)(double), std::string_view fix) {
  if (const std::optional<double> number = constant_value(a.expr); number && !is_valid(*number))
    throw InputError(a.place, fmt::format("{} is {}", what, *number), fix);
}

Expr by_shape(const Arg& straight, const Arg& curved) {
  const PlaceScope scope(straight.place);
  return where(is_straight(), straight, curved);
}

Expr unless_aliased(const Arg& usual, const Arg& skew) {
  const PlaceScope scope(usual.place);
  return where(Expr(Op::SumsByParts, {}, {}, usual.place), usual, skew);
}

Expr padded_nodal_values(const Arg& a) { return {Op::NodalValues, {a.expr}, /*attribute=*/true, a.place}; }

Expr element_mean(const Arg& a) { return element_integral(a) / element_volume(); }

Expr modal_filter(const Arg& a, const Arg& gain) {
  check_constant(
      gain, "the gain of modal_filter", [](double g) { return g == 1; },
      "give a function of mode_degree() that is 1 at 0, so that the mean stays");
  const PlaceScope scope(a.place);
  const Expr filtered = from_modes(gain * to_modes(a));
  // Modes are orthogonal on the reference element, so on a curved one the higher ones have a mean too.
  return by_shape(filtered, filtered + element_mean(a - filtered));
}

Expr exponential_filter(const Arg& a, const Arg& cutoff, const Arg& exponent, const Arg& strength) {
  check_constant(
      cutoff, "the cutoff of exponential_filter", [](double k) { return k >= 0; },
      "give the highest degree to leave alone: 0 or more, so that the mean stays");
  check_constant(
      exponent, "the exponent of exponential_filter", [](double s) { return s > 0; },
      "give a positive number; a larger one spares more modes");
  check_constant(
      strength, "the strength of exponential_filter", [](double s) { return s >= 0; },
      "give 0 or more: the last mode is multiplied by exp(-strength)");
  const PlaceScope scope(a.place);
  const Expr height = (mode_degree() - cutoff) / (order() - cutoff);
  return modal_filter(a, where(mode_degree() > cutoff, exp(-strength * pow(height, exponent)), 1));
}

Expr project_to_order(const Arg& a, const Arg& degree) {
  check_constant(
      degree, "the degree of project_to_order", [](double m) { return m >= 0 && m == std::floor(m); },
      "give a whole number, 0 or more");
  const PlaceScope scope(a.place);
  return modal_filter(a, mode_degree() <= degree);
}

std::span<const Composite> composites() {
  static constexpr std::array kAll{
      Composite{"element_mean", "a", 0, [](Args v) { return element_mean(v[0]); }},
      Composite{"modal_filter", "a, gain", 0, [](Args v) { return modal_filter(v[0], v[1]); }},
      Composite{"exponential_filter", "a, cutoff, exponent, strength", 1,
                [](Args v) {
                  return v.size() == 3 ? exponential_filter(v[0], v[1], v[2])
                                       : exponential_filter(v[0], v[1], v[2], v[3]);
                }},
      Composite{"project_to_order", "a, degree", 0, [](Args v) { return project_to_order(v[0], v[1]); }},
      Composite{"shock_sensor", "a", 0, [](Args v) { return shock_sensor(v[0]); }},
      Composite{"artificial_viscosity", "sensor, speed, strength, threshold", 2,
                [](Args v) {
                  if (v.size() == 2) return artificial_viscosity(v[0], v[1]);
                  return v.size() == 3 ? artificial_viscosity(v[0], v[1], v[2])
                                       : artificial_viscosity(v[0], v[1], v[2], v[3]);
                }},
      Composite{
          "limiter_factor", "constraints, floor, quadrature", 1,
          [](Args v) { return limiter_factor(v[0], v[1], v.size() == 2 ? 0 : quadrature_degree(v[2])); }},
      Composite{"scale_about_mean", "a, factor", 0, [](Args v) { return scale_about_mean(v[0], v[1]); }},
      Composite{"ricker", "t, frequency, delay", 1, with_any_delay<ricker>},
      Composite{"gaussian_pulse", "t, frequency, delay", 1, with_any_delay<gaussian_pulse>},
      Composite{"gaussian_derivative", "t, frequency, delay", 1, with_any_delay<gaussian_derivative>},
      Composite{"tone_burst", "t, frequency, cycles", 0, [](Args v) { return tone_burst(v[0], v[1], v[2]); }},
  };
  return kAll;
}

}  // namespace opflow
