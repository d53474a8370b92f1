#include <cmath>
#include <numbers>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/composites.hpp>

namespace opflow {
namespace {

/// In periods. A Ricker wavelet then starts at 1e-8 of its peak.
constexpr double kWaveletDelay = 1.5;

void check_frequency(const Arg& frequency) {
  check_constant(
      frequency, "the frequency of a wavelet", [](double f) { return f > 0 && std::isfinite(f); },
      "give a positive number of cycles per unit of time");
}

Expr pulse_argument(const Arg& time, const Arg& frequency, const std::optional<Expr>& delay) {
  check_frequency(frequency);
  return pi() * frequency * (time - delay.value_or(kWaveletDelay / frequency));
}

}  // namespace

Expr ricker(const Arg& time, const Arg& frequency, const std::optional<Expr>& delay) {
  const PlaceScope scope(time.place);
  const Expr s = pulse_argument(time, frequency, delay);
  return (1 - 2 * (s * s)) * exp(-(s * s));
}

Expr gaussian_pulse(const Arg& time, const Arg& frequency, const std::optional<Expr>& delay) {
  const PlaceScope scope(time.place);
  const Expr s = pulse_argument(time, frequency, delay);
  return exp(-(s * s));
}

Expr gaussian_derivative(const Arg& time, const Arg& frequency, const std::optional<Expr>& delay) {
  const PlaceScope scope(time.place);
  const Expr s = pulse_argument(time, frequency, delay);
  return -std::sqrt(2 * std::numbers::e) * s * exp(-(s * s));
}

Expr tone_burst(const Arg& time, const Arg& frequency, const Arg& cycles) {
  check_frequency(frequency);
  check_constant(
      cycles, "the number of cycles of tone_burst", [](double count) { return count > 0; },
      "give a positive number");
  const PlaceScope scope(time.place);
  const Expr phase = 2 * pi() * frequency * time;
  return where(time > 0 && frequency * time < cycles, sin(phase) * (1 - cos(phase / cycles)) / 2, 0);
}

}  // namespace opflow
