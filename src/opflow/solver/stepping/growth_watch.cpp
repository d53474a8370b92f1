// Growth is numerical if a longer step than the stable one causes it, if the method amplifies what the
// equation does not, or if it feeds on itself at the scale of the nodes and no source explains it.
#include <opflow/solver/stepping/growth_watch.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/mode_shape.hpp>

namespace opflow {
namespace {

/// An entry is examined each time it has grown by this factor.
constexpr double kRise = 1.5;
constexpr double kHighestPower = 3.5;
constexpr std::int64_t kStepsBetweenSamples = 16;
constexpr std::int64_t kFewestStepsToJudge = 4;
constexpr std::int64_t kFewestStepsBetweenExaminations = 64;
/// Ripples on a smooth state are worth a closer look. Those that have taken it over are an instability.
constexpr double kRippled = 0.03;
constexpr double kRough = 0.2;
/// Reflections and focusing raise a field too, but not steadily by this much.
constexpr double kRunaway = 100;
constexpr double kLeastGrowthInSpell = 1.2;
constexpr double kShortestSpell = 8;

/// Steps a state beside a slightly scaled copy. Their difference evolves as the state would without its
/// forcing.
class Twins {
 public:
  Twins(Dynamics& dynamics, const State& state, Terms terms)
      : dynamics_(dynamics),
        terms_(terms),
        state_(restarted_at(state, state.time())),
        twin_(dynamics.displaced(state, StateAccess::packed(state), std::cbrt(dynamics.rounding()))) {}

  /// The factor by which the entry grows by itself over a spell of steps; 0 if that cannot be told.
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
  std::pair<double, double> measure(int entry) {
    const Gap gap = dynamics_.compare(state_, twin_);
    return {gap.magnitude[entry], gap.difference[entry]};
  }

  Dynamics& dynamics_;
  Terms terms_;
  State state_;
  State twin_;
  /// Their peaks in the last spell.
  double size_ = 0;
  double gap_ = 0;
};

std::string instant_of(const State& state) {
  return fmt::format("step {}, t = {:g}", state.step(), state.time());
}

}  // namespace

void GrowthWatch::start(const State& state) {
  if (state.step() == reached_) return;
  rises_.clear();
  for (const double size : dynamics_.magnitudes(state)) rises_.push_back({size, state.step(), state.time()});
  pending_.reset();
  dt_ = 0;
  reached_ = sampled_ = state.step();
  next_examination_ = state.step() + kFewestStepsBetweenExaminations;
  next_search_ = state.step() + kFewestStepsToJudge;
  may_reach_false_state();  // It compiles, which belongs before the first step.
}

void GrowthWatch::watch(const State& state, double dt, bool is_last) {
  dt_ = std::max(limit_ ? dt_ : 0.9 * dt_, dt);
  reached_ = state.step();
  if (state.step() < sampled_ + (is_last ? kFewestStepsToJudge : kStepsBetweenSamples) &&
      !(is_last && pending_))
    return;
  // The one before has long arrived, so the host does not wait.
  if (pending_) note(*pending_);
  pending_ = {dynamics_.submit_magnitudes(state), sampled_ = state.step(), state.time()};
  if (is_last) note(*std::exchange(pending_, std::nullopt));
  examine(state, is_last);
  if (!is_last || !limit_) return;
  limit_->guard(state, dt_, 0, StabilityLimit::Review::AtTheEnd);
  if (state.step() >= next_search_ && may_reach_false_state()) refuse_false_state(state);
}

void GrowthWatch::note(const Sample& sample) {
  const std::vector<double> magnitudes = sample.magnitudes.values();
  for (std::size_t i = 0; i < rises_.size(); ++i) {
    Rise& rise = rises_[i];
    if (!(magnitudes[i] > kRise * rise.size)) continue;
    if (rise.size == 0) {
      rise = {magnitudes[i], sample.step, sample.time, rise.step};
      continue;
    }
    // Between two samples there may have been several rises.
    const double growth = magnitudes[i] / rise.size, count = std::log(growth) / std::log(kRise);
    const double steps = static_cast<double>(sample.step - rise.step) / count;
    // An entry that starts from nothing grows as a power of t, and each rise takes longer than the last.
    const auto age = [&](std::int64_t step) { return static_cast<double>(step - *rise.birth); };
    const bool is_power =
        (rise.birth && growth < std::pow(age(sample.step) / age(rise.step), kHighestPower)) ||
        (steps > 1.1 * rise.steps + 1 && steps < 3 * rise.steps);
    rise = {magnitudes[i],
            sample.step,
            sample.time,
            rise.birth,
            steps,
            rise.steps,
            (sample.time - rise.time) / count,
            rise.is_suspect || !is_power};
  }
}

void GrowthWatch::examine(const State& state, bool is_last) {
  if ((!is_last && state.step() < next_examination_) || std::ranges::none_of(rises_, &Rise::is_suspect))
    return;
  next_examination_ = state.step() + std::max(kFewestStepsBetweenExaminations, state.step() / 4);

  if (limit_) limit_->guard(state, dt_, 0, StabilityLimit::Review::Now);
  const std::vector<double> rough = roughness(state);
  std::optional<int> roughest;
  double duration = HUGE_VAL;
  for (int i = 0; i < std::ssize(rises_); ++i) {
    if (!rises_[i].is_suspect) continue;
    duration = std::min(duration, rises_[i].duration);
    if (rough[i] > (roughest ? rough[*roughest] : kRippled)) roughest = i;
  }
  if (limit_ && dynamics_.method().order() < 3) blame_the_method(state, duration);
  if (roughest) blame_the_scheme(state, *roughest);
  for (Rise& rise : rises_) rise.is_suspect = false;
}

/// Past its limit, a fixed step with a nonlinear source may settle on a false state, where nothing grows.
bool GrowthWatch::may_reach_false_state() {
  // Half steps rightly differ where they filter more often, or meet a jump at another stage.
  return limit_ && !dynamics_.method().impl().after_stage && dynamics_.has_sources() &&
         !dynamics_.has_switching_source() && dynamics_.jacobian(Terms::Sources).depends_on_state();
}

void GrowthWatch::refuse_false_state(const State& state) {
  const double dt = dt_;
  next_search_ = state.step() + kFewestStepsBetweenExaminations;
  if (dynamics_.signals(state).change_between(state.time(), state.time() + dt)) return;
  const State start = restarted_at(state, state.time());
  const std::optional<State> whole = dynamics_.after(start, dt), half = dynamics_.after(start, dt / 2);
  const std::optional<State> halves = half ? dynamics_.after(*half, dt / 2) : std::nullopt;
  if (!whole || !halves) return;
  const Gap gap = dynamics_.compare(*whole, *halves);
  const std::vector<double> change = dynamics_.compare(*whole, start).difference;
  for (int i = 0; i < std::ssize(change); ++i) {
    const bool is_sound = gap.difference[i] < change[i] / 2 || gap.difference[i] < 2e-3 * gap.magnitude[i];
    if (is_sound || gap.magnitude[i] < 1e-3 * rises_[i].size) continue;
    // A field that is only rounding differs as much, with no source to blame.
    const std::optional<State> driven = dynamics_.after(start, dt / 2, Terms::Sources);
    if (dynamics_.jacobian().response(state, gap.magnitude)[i] * dt * 1e3 * dynamics_.rounding() >
            gap.difference[i] ||
        (driven && dynamics_.compare(*driven, start).difference[i] < gap.difference[i] / 100))
      continue;
    throw RunError(complaint(instant_of(state),
                             fmt::format("a step of {:g} is unstable for the sources, and has led the field "
                                         "'{}' to a false state, which two half steps leave at once",
                                         dt, dynamics_.field_of(i)),
                             "give a shorter step, or none, for an automatic one"));
  }
}

/// Methods of low order amplify undamped oscillations at any step.
void GrowthWatch::blame_the_method(const State& state, double duration) {
  const Jacobian& jacobian = dynamics_.jacobian();
  for (const Mode& mode :
       {jacobian.own_mode(state, dynamics_.magnitudes(state)), jacobian.fastest_mode(state)}) {
    const double excess =
        std::log(dynamics_.method().impl().growth(mode.rate * dt_)) / dt_ - std::max(mode.rate.real(), 0.0);
    if (mode.is_isolated && excess * duration > std::log(kRise) / 2)
      throw RunError(complaint(
          instant_of(state),
          fmt::format(
              "the field '{}' grows because '{}' amplifies its oscillation, which the equation does not",
              dynamics_.field_of(mode.entry), dynamics_.method().name()),
          "take a method of order 3 or more, such as lsrk4, or a much shorter step"));
  }
}

void GrowthWatch::blame_the_scheme(const State& state, int entry) {
  // The first rise of an instability took long only because it started from rounding.
  const Rise& rise = rises_[entry];
  const bool is_steady = rise.steps <= 3 * rise.earlier_steps;
  const std::int64_t spell = std::lround(
      std::max(kShortestSpell, is_steady ? rise.steps : std::min(rise.steps, 2 * kShortestSpell)));
  // A step that follows the state may have been longer a moment ago than is stable now.
  const double dt = limit_ ? dt_
                           : std::min(dt_, 0.7 * dynamics_.method().reach() /
                                               std::abs(dynamics_.jacobian().fastest_mode(state).rate));
  Twins twins(dynamics_, state, Terms::All);
  const double first = twins.growth_in(spell, dt, entry);
  if (!(first > kLeastGrowthInSpell)) return;
  if (dynamics_.has_sources() &&
      Twins(dynamics_, state, Terms::Sources).growth_in(spell, dt, entry) > std::sqrt(first))
    return;
  int spells = 1;
  for (double total = first; total < kRunaway || spells < 3; ++spells) {
    const double growth = twins.growth_in(spell, dt, entry);
    if (!(growth > std::max(kLeastGrowthInSpell, std::pow(total, 0.6 / spells)))) return;
    total *= growth;
  }
  if (roughness(twins.state())[entry] < kRough) return;
  throw RunError(complaint(instant_of(state),
                           fmt::format("the run is unstable: ripples from node to node in the field '{}' "
                                       "keep growing near {}, and no source explains that",
                                       dynamics_.field_of(entry), peak_of(twins.state(), entry)),
                           kUnstableSchemeHint));
}

}  // namespace opflow
