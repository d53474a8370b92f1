#include <opflow/solver/stepping/mode_stability.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <opflow/core/base/error.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/mode_shape.hpp>

namespace opflow {
namespace {

/// In a step. Without it, a method of low order would have no stable step for an undamped wave.
constexpr double kToleratedGrowth = 1.002;

}  // namespace

double reach_towards(const Method& method, std::complex<double> rate) {
  const double stride = method.reach() / 256;
  const std::complex<double> direction = rate.real() > 0 ? std::complex(0.0, 1.0) : rate / std::abs(rate);
  double reach = stride;
  while (method.impl().growth(direction * (reach + stride)) <= kToleratedGrowth) reach += stride;
  return reach;
}

// Upwinding fills an ellipse from 0 to the mode, and its flanks leave the region of some methods before its
// tip does.
double limiting_rate(const Method& method, const Mode& mode) {
  constexpr int kPointsOnFlank = 6;
  const std::complex<double> rate = mode.rate;
  if (rate == 0.0) return 0;
  double reach = reach_towards(method, rate);
  // A method of low order has no room beside the imaginary axis at all, and is left to the check of its
  // accuracy.
  for (int i = 1; i <= kPointsOnFlank && method.order() >= 3 && rate.real() < 0; ++i) {
    const double angle = std::numbers::pi / 2 * i / (kPointsOnFlank - 1);
    const std::complex<double> point(-(1 + std::cos(angle)) / 2, 0.78 * std::sin(angle));
    reach = std::min(reach, reach_towards(method, point) / std::min(1.0, std::abs(point)));
  }
  return std::abs(rate) / reach;
}

bool amplifies(Dynamics& dynamics, const State& state, const Mode& mode, double dt, int steps) {
  const Method::Impl& method = dynamics.method().impl();
  if (mode.is_isolated && mode.rate.real() <= 0 && !method.after_stage && !method.stiff &&
      !method.is_multirate && method.growth(mode.rate * dt) > kToleratedGrowth)
    return true;

  std::optional<State> plain = restarted_at(state, state.time());
  const std::optional<State> next = dynamics.after(*plain, dt);
  if (!next) return dt * limiting_rate(dynamics.method(), mode) > 1;
  const std::vector<double> now = dynamics.magnitudes(state), later = dynamics.magnitudes(*next);
  const std::vector<double> shape = dynamics.magnitudes(holding(state, mode.shape));
  const double size = std::max(now[mode.entry], later[mode.entry]);
  std::optional<State> moved = dynamics.displaced(
      state, mode.shape,
      std::cbrt(std::pow(dynamics.rounding(), 2)) * 100 * (size > 0 ? size : 1) / shape[mode.entry]);

  std::array<double, 4> peaks{};
  for (int step = 0; step < steps; ++step) {
    plain = dynamics.after(*plain, dt);
    moved = dynamics.after(*moved, dt);
    if (!plain || !moved) return dt * limiting_rate(dynamics.method(), mode) > 1;
    // The question is about now. Later coefficients may never be reached.
    for (State* twin : {&*plain, &*moved}) StateAccess::set_time(*twin, state.time());
    double& peak = peaks[4 * step / steps];
    const Gap gap = dynamics.compare(*plain, *moved);
    peak = std::max(peak, gap.difference[mode.entry]);
    if (step * 4 >= steps && peak > 1e3 * peaks[0] && peaks[0] > 0) return true;
    // It saturates in a nonlinear equation, once it is as large as the state.
    if (peak > 0.1 * size && size > 0 && peak > 0.01 * gap.magnitude[mode.entry]) return true;
  }
  return peaks[3] > 1.5 * peaks[2] && peaks[3] > 2 * peaks[1];
}

// Only for linear terms: the Jacobian of others can have growing modes that never get far.
void refuse_growing_scheme(Dynamics& dynamics, const State& state, const Mode& explicit_mode,
                           double time_left) {
  const Method::Impl& method = dynamics.method().impl();
  if (method.after_stage || (!method.stiff && dynamics.jacobian().depends_on_state())) return;
  const Mode mode = method.stiff ? dynamics.jacobian(Terms::Implicit).fastest_mode(state) : explicit_mode;
  const double growth = mode.rate.real(), size = std::abs(mode.rate);
  if (!(growth > size * (method.stiff ? 0.9 : 0.25)) || !(growth * time_left > 10)) return;
  const Mode of_sources =
      dynamics.jacobian(method.stiff ? Terms::ImplicitSources : Terms::Sources).fastest_mode(state);
  if (std::abs(of_sources.rate) > size / 4) return;
  if (method.stiff ? size < 4 * std::abs(explicit_mode.rate)
                   : !amplifies(dynamics, state, mode, 0.25 * method.reach / size, 16))
    return;
  throw RunError(
      moment_of(state),
      fmt::format("the scheme is unstable at any step: ripples from node to node in the field '{}' grow as "
                  "exp({:.3g} t), near {}",
                  dynamics.packing().field_of(mode.entry), growth,
                  peak_of(holding(state, mode.shape), mode.entry)),
      kUnstableSchemeHint);
}

}  // namespace opflow
