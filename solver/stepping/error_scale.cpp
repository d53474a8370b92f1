#include <opflow/solver/stepping/error_scale.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/history.hpp>

namespace opflow {
namespace {

// In the history.
constexpr const char* kRecentSize = "recent size";
constexpr const char* kPeakSize = "peak size";
constexpr const char* kLeastSize = "least size";
constexpr const char* kRateNoise = "rate noise";
constexpr const char* kAssessedStep = "sizes assessed at step";

/// A size fades no faster than this in a step, which carries an oscillation through its zeros.
constexpr double kFading = 0.5;
/// A field that has decayed to this share of its peak is not followed further, unless the equation could
/// revive it.
constexpr double kDecayed = 1e-6;
/// Nor is one before a pulse has raised it to this share of what one step within the pulse does.
constexpr double kBeforePulse = 1e-3;
/// An ordinary rejection misses the tolerance by less.
constexpr double kSuspiciousError = 100;
constexpr int kStepsBetweenAssessments = 50;
constexpr double kStepsOfACrawl = 1000;
constexpr int kStretchesAhead = 16;

}  // namespace

ErrorScale::ErrorScale(Dynamics& dynamics, const State& state)
    : dynamics_(dynamics),
      state_(state),
      may_revive_(!dynamics.is_linear_and_steady()),
      recent_(recall_all(StateAccess::history(state), kRecentSize, Packing(state).size())),
      peak_(recall_all(StateAccess::history(state), kPeakSize, recent_.size())),
      least_(recall_all(StateAccess::history(state), kLeastSize, recent_.size())),
      noise_(recall_all(StateAccess::history(state), kRateNoise, recent_.size())),
      assessed_step_(recall(StateAccess::history(state), kAssessedStep, -kStepsBetweenAssessments)) {
  // The rounding of a rate fades with the fields, so an old measurement is only a reason for a new one.
  is_noise_stale_ = static_cast<double>(state.step()) >= assessed_step_ + kStepsBetweenAssessments;
}

void ErrorScale::note_sizes(const std::vector<double>& magnitudes) {
  for (std::size_t i = 0; i < recent_.size(); ++i) {
    recent_[i] = std::max(magnitudes[i], kFading * recent_[i]);
    peak_[i] = std::max(peak_[i], magnitudes[i]);
    if (magnitudes[i] > least_[i]) least_[i] = 0;
  }
}

void ErrorScale::save(Fields& history) const {
  note_all(history, kRecentSize, recent_);
  note_all(history, kPeakSize, peak_);
  note_all(history, kLeastSize, least_);
  note_all(history, kRateNoise, noise_);
  history.insert_or_assign(kAssessedStep, assessed_step_);
}

ErrorScale::Worst ErrorScale::weigh(const std::vector<double>& errors, const std::vector<double>& magnitudes,
                                    double tolerance, double dt) const {
  const double near_underflow = dynamics_.rounding() > 1e-10 ? 1e-30 : 1e-280;
  Worst worst;
  for (int i = 0; i < std::ssize(errors); ++i) {
    if (!std::isfinite(errors[i] + magnitudes[i])) return {HUGE_VAL, i};
    if (is_step_tiny_ && recent_[i] < magnitudes[i] / 10) continue;
    const double beyond_rounding = errors[i] - (is_noise_stale_ ? 0 : noise_[i] * dt);
    const double decayed = may_revive_ && !is_step_tiny_ ? 0 : kDecayed * peak_[i];
    const double allowed =
        tolerance * std::max({magnitudes[i], recent_[i], least_[i], decayed, near_underflow});
    if (beyond_rounding > worst.error * allowed) worst = {beyond_rounding / allowed, i};
  }
  return worst;
}

bool ErrorScale::reassess(double dt, double error, double horizon) {
  const auto step = static_cast<double>(state_.step());
  if (!is_noise_stale_) return false;
  // Rounding shrinks with the step, so it may also show as steps that pass, but are very short.
  const bool crawls = error > 0.1 && dt * kStepsOfACrawl < horizon - state_.time() &&
                      step >= std::max(16.0, 2 * assessed_step_);
  const bool was_noisy = error > 1 && std::ranges::max(noise_) > 0;
  // Without a pulse to expect, a step that was simply too long gets a few tries first.
  const bool is_suspicious =
      error >= kSuspiciousError && (!dynamics_.signals(state_).empty() || ++suspicious_tries_ > 3);
  if (!crawls && !was_noisy && !is_suspicious) return false;
  is_noise_stale_ = false;
  assessed_step_ = step;
  measure_noise(dt / 100);
  if (!dynamics_.signals(state_).empty() && error >= kSuspiciousError) look_ahead(horizon);
  return true;
}

/// A rate is a sum of terms that may cancel, and each of them is rounded. The Jacobian tells their sizes,
/// unless they cancel in it too. Then a step from a state that differs in its last digits shows the rounding
/// itself.
void ErrorScale::measure_noise(double dt) {
  noise_ = dynamics_.jacobian().response(state_, dynamics_.magnitudes(state_));
  for (double& noise : noise_) noise *= 30 * dynamics_.rounding();
  const std::optional<State> plain = dynamics_.after(restarted_at(state_, state_.time()), dt);
  const std::optional<State> nudged =
      dynamics_.after(dynamics_.displaced(state_, StateAccess::packed(state_), 5 * dynamics_.rounding()), dt);
  if (!plain || !nudged) return;
  const Gap gap = dynamics_.compare(*plain, *nudged);
  const std::vector<double> change = dynamics_.compare(*plain, state_).difference;
  for (std::size_t i = 0; i < noise_.size(); ++i)
    if (gap.difference[i] > 100 * dynamics_.rounding() * gap.magnitude[i] &&
        gap.difference[i] > change[i] / 100)
      noise_[i] = std::max(noise_[i], 10 * gap.difference[i] / dt);
}

/// Takes one short step from the present values at each of some later times.
void ErrorScale::look_ahead(double horizon) {
  const TimeSignals& signals = dynamics_.signals(state_);
  const double stable =
      0.5 * dynamics_.method().reach() / std::abs(dynamics_.jacobian().fastest_mode(state_).rate);
  const double longest = std::isfinite(horizon) ? (horizon - state_.time()) / 4 : 1e3 * stable;
  const std::vector<double> now = dynamics_.magnitudes(state_);
  double time = state_.time();
  for (int i = 0; i < kStretchesAhead && time < horizon && std::isfinite(longest); ++i) {
    const double stretch = signals.visible(time, std::min(longest, horizon - time)).length;
    const double dt = std::min(stretch / 8, stable);
    if (const std::optional<State> later = dynamics_.after(restarted_at(state_, time), dt)) {
      const std::vector<double> change = dynamics_.compare(*later, state_).difference;
      for (std::size_t entry = 0; entry < change.size(); ++entry) {
        if (change[entry] < 10 * now[entry]) continue;
        least_[entry] = std::max(least_[entry], kBeforePulse * change[entry]);
        noise_[entry] = std::max(noise_[entry], 4 * dynamics_.rounding() * change[entry] / dt);
      }
    }
    time += stretch;
  }
}

void ErrorScale::note_step(double dt, double first_try) {
  is_step_tiny_ = dt <= 1e-6 * std::max(first_try, std::abs(state_.time()));
}

}  // namespace opflow
