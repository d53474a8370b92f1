#include <opflow/solver/stepping/growth_watch.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <opflow/solver/stepping/growth_causes.hpp>
#include <opflow/solver/stepping/mode_shape.hpp>

namespace opflow {
namespace {

constexpr std::int64_t kStepsBetweenSamples = 16;
constexpr std::int64_t kFewestStepsToJudge = 4;
constexpr std::int64_t kFewestStepsBetweenExaminations = 64;
constexpr double kHighestPower = 3.5;
/// A size that has fallen further than this is watched from where it is, so that damping hides no growth.
constexpr double kDeepFall = 10;
/// Ripples that have this share of a field are worth a closer look.
constexpr double kRippled = 0.03;

}  // namespace

std::vector<double> GrowthWatch::sizes_of(const Field& extremes) const {
  const std::vector<kernel::Interval> ranges = ranges_of(extremes);
  std::vector<double> sizes(2 * ranges.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    sizes[i] = ranges[i].largest_magnitude();
    if (ranges[i].width() > 1e3 * dynamics_.rounding() * sizes[i])
      sizes[ranges.size() + i] = ranges[i].width();
  }
  return sizes;
}

void GrowthWatch::start(const State& state) {
  if (state.step() == reached_) return;
  peaks_ = sizes_of(dynamics_.submit_extremes(state));
  rises_.clear();
  for (const double size : peaks_) rises_.push_back({size, state.step()});
  pending_.reset();
  dt_ = 0;
  started_ = state.time();
  reached_ = sampled_ = state.step();
  next_examination_ = state.step() + kFewestStepsBetweenExaminations;
  next_search_ = state.step() + kFewestStepsToJudge;
  seeks_false_state_ = limit_ && may_reach_false_state(dynamics_);
}

void GrowthWatch::watch(const State& state, double dt, bool is_last) {
  dt_ = std::max(limit_ ? dt_ : 0.9 * dt_, dt);
  reached_ = state.step();
  if (state.step() < sampled_ + (is_last ? kFewestStepsToJudge : kStepsBetweenSamples) &&
      !(is_last && pending_))
    return;
  // The one before has long arrived, so the host does not wait. Its buffer then serves the next.
  if (pending_) note(*std::exchange(pending_, std::nullopt));
  pending_ = {dynamics_.submit_extremes(state), sampled_ = state.step()};
  if (is_last) note(*std::exchange(pending_, std::nullopt));
  examine(state, is_last);
  if (!is_last || !limit_) return;
  limit_->guard(state, dt_, 0, StabilityLimit::Review::AtTheEnd);
  if (!seeks_false_state_ || state.step() < next_search_) return;
  next_search_ = state.step() + kFewestStepsBetweenExaminations;
  refuse_false_state(dynamics_, state, dt_, peaks_);
}

void GrowthWatch::note(const Sample& sample) {
  const std::vector<double> sizes = sizes_of(sample.extremes);
  for (std::size_t i = 0; i < rises_.size(); ++i) {
    Rise& rise = rises_[i];
    peaks_[i] = std::max(peaks_[i], sizes[i]);
    if (kDeepFall * sizes[i] < rise.size) rise = {.size = sizes[i], .step = sample.step};
    if (!(sizes[i] > kNoticedGrowth * rise.size)) continue;
    if (rise.size == 0) {
      rise = {sizes[i], sample.step, rise.step};
      continue;
    }
    // Between two samples there may have been several rises.
    const double growth = sizes[i] / rise.size, count = std::log(growth) / std::log(kNoticedGrowth);
    const double steps = static_cast<double>(sample.step - rise.step) / count;
    // An entry that starts from nothing grows as a power of t, and each rise takes longer than the last.
    const auto age = [&](std::int64_t step) { return static_cast<double>(step - *rise.birth); };
    const bool is_power =
        (rise.birth && growth < std::pow(age(sample.step) / age(rise.step), kHighestPower)) ||
        (steps > 1.1 * rise.steps + 1 && steps < 3 * rise.steps);
    rise = {sizes[i], sample.step, rise.birth, steps, rise.steps, rise.is_suspect || !is_power};
  }
}

void GrowthWatch::examine(const State& state, bool is_last) {
  if ((!is_last && state.step() < next_examination_) || std::ranges::none_of(rises_, &Rise::is_suspect))
    return;
  next_examination_ = state.step() + std::max(kFewestStepsBetweenExaminations, state.step() / 4);

  if (limit_) limit_->guard(state, dt_, 0, StabilityLimit::Review::Now);
  const std::vector<double> rough = roughness(state);
  std::optional<Growth> fastest, roughest;
  for (std::size_t i = 0; i < rises_.size(); ++i) {
    Rise& rise = rises_[i];
    if (!std::exchange(rise.is_suspect, false)) continue;
    // The first rise of an instability took long only because it started from rounding.
    const bool is_steady = rise.steps <= 3 * rise.earlier_steps;
    const Growth growth{static_cast<int>(i % rough.size()),
                        is_steady ? rise.steps : std::min<double>(rise.steps, kStepsBetweenSamples),
                        state.time() - started_};
    if (!fastest || growth.steps < fastest->steps) fastest = growth;
    if (rough[growth.entry] > (roughest ? rough[roughest->entry] : kRippled)) roughest = growth;
  }
  if (limit_) blame_the_step(dynamics_, *limit_, state, dt_, *fastest);
  if (!roughest) return;
  // A step that follows the state may have been longer a moment ago than is stable now.
  const double stable =
      limit_ ? dt_
             : 0.7 * dynamics_.method().reach() / std::abs(dynamics_.jacobian().fastest_mode(state).rate);
  blame_the_scheme(dynamics_, state, std::min(dt_, stable), *roughest);
}

}  // namespace opflow
