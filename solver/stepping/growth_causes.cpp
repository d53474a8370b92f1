#include <opflow/solver/stepping/growth_causes.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/mode_shape.hpp>

namespace opflow {
namespace {

/// Ripples that have taken over a field to this share are an instability.
constexpr double kRough = 0.2;
/// Reflections and focusing raise a field too, but not steadily by this much.
constexpr double kRunaway = 100;
constexpr double kLeastGrowthInSpell = 1.2;
constexpr double kShortestSpell = 8;

/// Steps a state beside a slightly scaled copy. Their difference evolves as the state would without its
/// forcing.
class Twins {
 public:
  /// In the copy, either one entry is scaled or all are.
  Twins(Dynamics& dynamics, const State& state, Terms terms, std::optional<int> scaled = {})
      : dynamics_(dynamics),
        terms_(terms),
        state_(restarted_at(state, state.time())),
        twin_(dynamics.displaced(state, StateAccess::packed(state), shares(dynamics, scaled))) {}

  /// The factor by which the entry's span grows by itself over a spell of steps; 0 if that cannot be told.
  double growth_in(std::int64_t steps, double dt, int entry) {
    if (size_ == 0) std::tie(size_, gap_) = measure(entry);
    double size = 0, gap = 0;
    for (std::int64_t step = 1; step <= steps; ++step) {
      std::optional<State> state = dynamics_.after(state_, dt, terms_),
                           twin = dynamics_.after(twin_, dt, terms_);
      if (!state || !twin) return 0;
      state_ = std::move(*state);
      twin_ = std::move(*twin);
      const auto [size_now, gap_now] = measure(entry);
      size = std::max(size, size_now);
      gap = std::max(gap, gap_now);
    }
    return std::min(size / std::exchange(size_, size), gap / std::exchange(gap_, gap));
  }

  const State& state() const { return state_; }

 private:
  static std::vector<double> shares(const Dynamics& dynamics, std::optional<int> scaled) {
    const double share = std::cbrt(dynamics.rounding());
    std::vector<double> all(dynamics.packing().size(), scaled ? 0 : share);
    if (scaled) all[*scaled] = share;
    return all;
  }

  std::pair<double, double> measure(int entry) {
    const Gap gap = dynamics_.compare(state_, twin_);
    return {gap.range[entry].width(), gap.difference_span[entry]};
  }

  Dynamics& dynamics_;
  Terms terms_;
  State state_;
  State twin_;
  /// Their peaks in the last spell.
  double size_ = 0;
  double gap_ = 0;
};

std::string instant_of(const State& state) { return step_text(state.step(), state.time()); }

/// The largest size and span of an entry in the later half of so many steps; NaN if they fail.
std::pair<double, double> later_peaks(Dynamics& dynamics, std::optional<State> state, double dt, int steps,
                                      int entry) {
  std::pair<double, double> peaks;
  for (int step = 0; step < steps; ++step) {
    state = dynamics.after(*state, dt);
    if (!state) return {NAN, NAN};
    if (2 * step < steps) continue;
    const kernel::Interval range = ranges_of(dynamics.submit_extremes(*state))[entry];
    peaks = {std::max(peaks.first, range.largest_magnitude()), std::max(peaks.second, range.width())};
  }
  return peaks;
}

/// Methods of low order amplify undamped oscillations at any step.
void blame_the_method(const Dynamics& dynamics, const State& state, const Mode& mode, double dt, double age) {
  const Method& method = dynamics.method();
  const double excess = std::log(method.impl().growth(mode.rate * dt)) / dt - std::max(mode.rate.real(), 0.0);
  if (mode.is_isolated && std::abs(mode.rate) * dt < method.reach() &&
      excess * age > std::log(kNoticedGrowth))
    throw RunError(
        instant_of(state),
        fmt::format(
            "the field '{}' grows because '{}' amplifies its oscillation, which the equation does not",
            dynamics.packing().field_of(mode.entry), method.name()),
        "take a method of order 3 or more, such as lsrk4, or a much shorter step");
}

}  // namespace

void blame_the_step(Dynamics& dynamics, StabilityLimit& limit, const State& state, double dt,
                    const Growth& growth) {
  const Method& method = dynamics.method();
  const Mode mode = dynamics.jacobian().own_mode(state, dynamics.magnitudes(state), growth.entry);
  if (method.order() < 3)
    for (const Mode& candidate : {mode, dynamics.jacobian().fastest_mode(state)})
      blame_the_method(dynamics, state, candidate, dt, growth.age);

  // What is slow beside the step is not its fault. And half steps would filter twice as often.
  if (!(std::abs(mode.rate) * dt > 0.2 * method.reach()) || method.impl().after_stage) return;
  const int steps = static_cast<int>(std::clamp(4 * growth.steps, 2 * kShortestSpell, 400.0));
  const kernel::Interval now = ranges_of(dynamics.submit_extremes(state))[growth.entry];
  const auto [size, span] = later_peaks(dynamics, state, dt, steps, growth.entry);
  if (size < kNoticedGrowth * now.largest_magnitude() && !(span > kNoticedGrowth * now.width())) return;
  const auto [calm_size, calm_span] = later_peaks(dynamics, state, dt / 2, 2 * steps, growth.entry);
  if (!std::isnan(calm_size) &&
      (std::isnan(size) || size > 2 * calm_size || span > 2 * calm_span + 1e3 * dynamics.rounding() * size))
    limit.refuse(state, mode, dt);
}

void blame_the_scheme(Dynamics& dynamics, const State& state, double dt, const Growth& growth) {
  const int entry = growth.entry;
  const std::int64_t spell = std::lround(std::max(kShortestSpell, growth.steps));
  Twins twins(dynamics, state, Terms::All);
  const double first = twins.growth_in(spell, dt, entry);
  if (!(first > kLeastGrowthInSpell)) return;
  if (dynamics.has_sources() &&
      Twins(dynamics, state, Terms::Sources).growth_in(spell, dt, entry) > std::sqrt(first))
    return;
  int spells = 1;
  double total = first;
  for (; total < kRunaway || spells < 3; ++spells) {
    const double factor = twins.growth_in(spell, dt, entry);
    if (!(factor > std::max(kLeastGrowthInSpell, std::pow(total, 0.6 / spells)))) return;
    total *= factor;
  }
  if (roughness(twins.state())[entry] < kRough) return;
  // Other fields may drive this one, as a steepening flow does an error in its divergence.
  if (dynamics.packing().size() > 1 &&
      Twins(dynamics, state, Terms::All, entry).growth_in(spells * spell, dt, entry) < std::sqrt(total))
    return;
  throw RunError(instant_of(state),
                 fmt::format("the run is unstable: ripples from node to node in the field '{}' "
                             "keep growing near {}, and no source explains that",
                             dynamics.packing().field_of(entry), peak_of(twins.state(), entry)),
                 kUnstableSchemeHint);
}

bool may_reach_false_state(Dynamics& dynamics) {
  // Half steps rightly differ where they filter more often, or meet a jump at another stage.
  return !dynamics.method().impl().after_stage && dynamics.has_sources() &&
         !dynamics.has_switching_source() && dynamics.jacobian(Terms::Sources).depends_on_state();
}

void refuse_false_state(Dynamics& dynamics, const State& state, double dt, const std::vector<double>& peaks) {
  if (dynamics.signals(state).change_between(state.time(), state.time() + dt)) return;
  const State start = restarted_at(state, state.time());
  const std::optional<State> whole = dynamics.after(start, dt), half = dynamics.after(start, dt / 2);
  const std::optional<State> halves = half ? dynamics.after(*half, dt / 2) : std::nullopt;
  if (!whole || !halves) return;
  const Gap gap = dynamics.compare(*whole, *halves);
  const std::vector<double> change = dynamics.compare(*whole, start).difference;
  for (int i = 0; i < std::ssize(change); ++i) {
    const bool is_sound = gap.difference[i] <= change[i] / 2 || gap.difference[i] < 2e-3 * gap.magnitude[i];
    if (is_sound || gap.magnitude[i] < 1e-3 * peaks[i]) continue;
    // A field that is only rounding differs as much, with no source to blame.
    const std::optional<State> driven = dynamics.after(start, dt / 2, Terms::Sources);
    if (dynamics.jacobian().response(state, gap.magnitude)[i] * dt * 1e3 * dynamics.rounding() >
            gap.difference[i] ||
        (driven && dynamics.compare(*driven, start).difference[i] < gap.difference[i] / 100))
      continue;
    throw RunError(instant_of(state),
                   fmt::format("a step of {:g} is unstable for the sources, and has led the field "
                               "'{}' to a false state, which two half steps leave at once",
                               dt, dynamics.packing().field_of(i)),
                   "give a shorter step, or none, for an automatic one");
  }
}

}  // namespace opflow
