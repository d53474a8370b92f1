#include <opflow/solver/stepping/step_doubling.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/history.hpp>

namespace opflow {
namespace {

// In the history.
constexpr const char* kHasExtremes = "extremes known";
constexpr const char* kLowest = "lowest value";
constexpr const char* kHighest = "highest value";

/// Step k may add 1 / (kFirstSteps + k) of the tolerance. Those shares sum to a logarithm, so the error of a
/// run hardly depends on its length, which need not be known.
constexpr double kFirstSteps = 100;
/// A jump in a source costs an error of first order, wherever and whenever it comes. It gets this share in
/// each step.
constexpr double kShareOfAJump = 0.1;
/// A smaller error would let the step grow in any case.
constexpr double kErrorWorthALook = 0.1;

}  // namespace

StepDoubling::StepDoubling(Dynamics& dynamics, const State& state, double tolerance, double horizon)
    : dynamics_(dynamics),
      state_(state),
      tolerance_(tolerance),
      horizon_(horizon),
      has_jumps_(dynamics.has_switching_source() || dynamics.signals(state).has_moving_jump()),
      scale_(dynamics, state),
      lowest_(recall_all(StateAccess::history(state), kLowest, dynamics.packing().size())),
      highest_(recall_all(StateAccess::history(state), kHighest, lowest_.size())) {
  if (StateAccess::history(state).contains(kHasExtremes)) return;
  const Gap start = dynamics.compare(state, state);
  std::ranges::transform(start.range, lowest_.begin(), &kernel::Interval::lower);
  std::ranges::transform(start.range, highest_.begin(), &kernel::Interval::upper);
  scale_.note_sizes(sizes_of(start));
}

void StepDoubling::save(Fields& history) {
  for (std::size_t i = 0; i < lowest_.size(); ++i) {
    lowest_[i] = std::min(lowest_[i], latest_->range[i].lower);
    highest_[i] = std::max(highest_[i], latest_->range[i].upper);
  }
  history.insert_or_assign(kHasExtremes, 1.0);
  note_all(history, kLowest, lowest_);
  note_all(history, kHighest, highest_);
  scale_.note_sizes(sizes_of(*latest_));
  scale_.save(history);
}

/// No more than the span of an entry's values, so that an offset, as of kelvin to Celsius, hides no error.
std::vector<double> StepDoubling::sizes_of(const Gap& gap) const {
  std::vector<double> sizes = gap.magnitude;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    sizes[i] = std::min(sizes[i],
                        std::max(highest_[i], gap.range[i].upper) - std::min(lowest_[i], gap.range[i].lower));
  return sizes;
}

ErrorScale::Worst StepDoubling::of_step(const State& whole, double dt) {
  if (!first_try_) first_try_ = dt;
  scale_.note_step(dt, *first_try_);
  return error(state_, whole, dt, Terms::All);
}

double StepDoubling::of_sources(double dt) {
  if (!dynamics_.has_sources()) return 0;
  std::optional<State> start = restarted_at(state_, state_.time());
  for (int i = 0; i < dynamics_.method().impl().memory && start; ++i)
    start = dynamics_.after(*start, dt, Terms::Sources);
  const std::optional<State> whole = start ? dynamics_.after(*start, dt, Terms::Sources) : std::nullopt;
  return whole ? error(*start, *whole, dt, Terms::Sources).error : HUGE_VAL;
}

ErrorScale::Worst StepDoubling::error(const State& start, const State& whole, double dt, Terms terms) {
  std::optional<State> halves = dynamics_.after(start, dt / 2, terms);
  if (halves) halves = dynamics_.after(*halves, dt / 2, terms);
  if (!halves) return {HUGE_VAL};

  const Gap gap = dynamics_.compare(*halves, whole);
  if (terms == Terms::All) latest_ = gap;
  std::vector<double> errors = gap.difference;
  for (std::size_t i = 0; i < errors.size(); ++i) {
    // A front is always passing some node, so the largest error would never shrink with the step.
    if (has_jumps_) errors[i] = std::min(errors[i], gap.mean_share[i] * gap.magnitude[i]);
    errors[i] -= 4 * dynamics_.rounding() * gap.magnitude[i];
  }
  const double steps = has_jumps_ ? 1 / kShareOfAJump : kFirstSteps + static_cast<double>(state_.step());
  const auto weigh = [&] { return scale_.weigh(errors, sizes_of(gap), tolerance_ / steps, dt); };
  ErrorScale::Worst worst = weigh();
  if (std::isfinite(worst.error) && scale_.reassess(dt, worst.error, horizon_)) worst = weigh();
  if (worst.error > kErrorWorthALook && worst.error < steps && !has_jumps_ && dynamics_.has_sources())
    worst.error *= std::min(1.0, lifetime(*halves, whole, gap, dt, terms) / steps);
  return worst;
}

/// In how many steps the difference of two states dies away. Errors do not gather for longer.
double StepDoubling::lifetime(const State& a, const State& b, const Gap& gap, double dt, Terms terms) {
  const std::optional<State> later_a = dynamics_.after(a, dt, terms), later_b = dynamics_.after(b, dt, terms);
  if (!later_a || !later_b) return HUGE_VAL;
  const Gap later = dynamics_.compare(*later_a, *later_b);
  double kept = 0;
  for (std::size_t i = 0; i < gap.difference.size(); ++i)
    if (later.difference[i] > 100 * dynamics_.rounding() * later.magnitude[i])
      kept = std::max(kept, later.difference[i] / gap.difference[i]);
  // Where the field fades with its error, a few times as many steps count.
  return kept < 1 ? 4 / (1 - kept) : HUGE_VAL;
}

}  // namespace opflow
