#include <opflow/solver/stepping/automatic_step.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/history.hpp>

namespace opflow {
namespace {

/// At the default cfl. Step k may add 1 / (kFirstSteps + k) of it, and those shares sum to a logarithm, so
/// the error of a run hardly depends on its length, which need not be known.
constexpr double kRunTolerance = 1e-4;
constexpr double kFirstSteps = 100;
/// A jump in a source costs an error of first order, wherever and whenever it comes. It gets this share in
/// each step.
constexpr double kShareOfAJump = 0.1;
/// The errors of a formula of t that is resolved go unchecked, and no formula counts as resolved in fewer
/// steps.
constexpr double kFewestStepsOfARun = 50;
constexpr double kStepsToHideAJump = 1000;
constexpr double kStepsIfBlind = 5000;
constexpr double kLargestLengthening = 5;
constexpr double kLargestShortening = 0.2;
/// An error below this would let the step grow, so its causes need not be told apart.
constexpr double kHarmlessError = 0.1;
constexpr int kMostAttempts = 60;

/// What earlier checks have found.
struct Findings {
  static constexpr const char* kProposal = "accurate dt";
  static constexpr const char* kTrusted = "trusted dt";
  static constexpr const char* kNextCheck = "next check";
  static constexpr const char* kPasses = "checks passed";

  explicit Findings(const Fields& history)
      : proposal(1 / recall(history, kProposal)),
        trusted(recall(history, kTrusted)),
        next_check(recall(history, kNextCheck)),
        passes(recall(history, kPasses)) {}

  void save(Fields& history) const {
    history.insert_or_assign(kProposal, 1 / proposal);  // It may be infinite.
    history.insert_or_assign(kTrusted, trusted);
    history.insert_or_assign(kNextCheck, next_check);
    history.insert_or_assign(kPasses, passes);
  }

  double proposal;
  /// Up to this length, a step goes unchecked until step `next_check`.
  double trusted;
  double next_check;
  /// In a row.
  double passes;
};

/// A smaller cfl shortens accurate steps as it does stable ones. Methods of low order could not afford the
/// full tolerance.
double run_tolerance(int order, double cfl) {
  return kRunTolerance *
         (order == 1   ? 30
          : order == 2 ? 3
                       : 1) *
         std::pow(std::min(1.0, cfl / AutomaticStep().cfl), order);
}

/// Rounded down to a coarse scale, so that devices and numbers of ranks agree on it.
double on_ladder(double dt) { return std::exp2(std::floor(16 * std::log2(dt)) / 16); }

}  // namespace

/// Estimates the errors of steps from one state, in units of the tolerance.
class AutomaticPace::Check {
 public:
  Check(const AutomaticPace& pace, const State& state, double horizon)
      : dynamics_(pace.dynamics_),
        state_(state),
        horizon_(horizon),
        scale_(state),
        has_jumps_(pace.has_switching_source_ || dynamics_.signals(state).has_moving_jump()),
        tolerance_(pace.tolerance_) {
    if (!StateAccess::history(state).contains(Findings::kTrusted)) {
      State known = state;
      scale_.save(StateAccess::history(known), dynamics_.magnitudes(state));
      scale_ = ErrorScale(known);
    }
  }

  ErrorScale& scale() { return scale_; }
  void save(Fields& history) const { scale_.save(history, magnitudes_); }
  bool has_jumps() const { return has_jumps_; }

  /// Of the step from the state to `whole`.
  ErrorScale::Worst of_step(const State& whole, double dt) { return error(state_, whole, dt, Terms::All); }

  /// Of a step with the sources alone. The rest of an error comes from ripples that the mesh does not resolve
  /// either.
  ErrorScale::Worst of_sources(double dt) {
    if (!dynamics_.has_sources()) return {};
    std::optional<State> start = restarted_at(state_, state_.time());
    for (int i = 0; i < dynamics_.method().impl().memory && start; ++i)
      start = dynamics_.after(*start, dt, Terms::Sources);
    const std::optional<State> whole = start ? dynamics_.after(*start, dt, Terms::Sources) : std::nullopt;
    return whole ? error(*start, *whole, dt, Terms::Sources) : ErrorScale::Worst{HUGE_VAL};
  }

 private:
  ErrorScale::Worst error(const State& start, const State& whole, double dt, Terms terms) {
    std::optional<State> halves = dynamics_.after(start, dt / 2, terms);
    if (halves) halves = dynamics_.after(*halves, dt / 2, terms);
    if (!halves) return {HUGE_VAL};

    const Gap gap = dynamics_.compare(*halves, whole);
    if (terms == Terms::All) magnitudes_ = gap.magnitude;
    std::vector<double> errors = gap.difference;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (has_jumps_) errors[i] = std::min(errors[i], gap.mean_share[i] * gap.magnitude[i]);
      errors[i] -= 4 * dynamics_.rounding() * gap.magnitude[i];
    }
    const double steps = has_jumps_ ? 1 / kShareOfAJump : kFirstSteps + static_cast<double>(state_.step());
    const auto weigh = [&] { return scale_.weigh(errors, gap.magnitude, tolerance_ / steps, dt); };
    ErrorScale::Worst worst = weigh();
    if (std::isfinite(worst.error) && scale_.reassess(dynamics_, state_, dt, worst.error, horizon_))
      worst = weigh();
    if (worst.error > kHarmlessError && worst.error < steps && !has_jumps_ && dynamics_.has_sources())
      worst.error *= std::min(1.0, lifetime(*halves, whole, gap, dt, terms) / steps);
    return worst;
  }

  /// In how many steps the difference of two states dies away. Errors do not gather for longer.
  double lifetime(const State& a, const State& b, const Gap& gap, double dt, Terms terms) {
    const std::optional<State> later_a = dynamics_.after(a, dt, terms),
                               later_b = dynamics_.after(b, dt, terms);
    if (!later_a || !later_b) return HUGE_VAL;
    const Gap later = dynamics_.compare(*later_a, *later_b);
    double kept = 0;
    for (std::size_t i = 0; i < gap.difference.size(); ++i)
      if (later.difference[i] > 100 * dynamics_.rounding() * later.magnitude[i])
        kept = std::max(kept, later.difference[i] / gap.difference[i]);
    // Where the field fades with its error, a few times as many steps count.
    return kept < 1 ? 4 / (1 - kept) : HUGE_VAL;
  }

  Dynamics& dynamics_;
  const State& state_;
  double horizon_;
  ErrorScale scale_;
  /// After the latest step.
  std::vector<double> magnitudes_;
  bool has_jumps_;
  double tolerance_;
};

AutomaticPace::AutomaticPace(const AutomaticStep& settings, Dynamics& dynamics, StabilityLimit& limit)
    : dynamics_(dynamics),
      limit_(limit),
      tolerance_(run_tolerance(dynamics.method().order(), settings.cfl)),
      has_switching_source_(dynamics.has_switching_source()) {}

void AutomaticPace::start(const State& state, const Timeline& timeline) {
  limit_.automatic_step(state, timeline.time_left());
  dynamics_.signals(state);
  if (dynamics_.has_sources()) dynamics_.compare(state, state);
}

Trial AutomaticPace::step(const State& state, const Fields& arguments, Integrator& integrator,
                          Timeline& timeline, RunReport& report) {
  const TimeSignals& signals = dynamics_.signals(state);
  const Method& method = dynamics_.method();
  const double time = state.time(), horizon = time + timeline.time_left();
  double stable = std::min(limit_.automatic_step(state, timeline.time_left()), timeline.time_left());
  // Nothing warns of what a user's function of t does later, so the steps stay short beside the time.
  if (signals.is_opaque()) stable = std::min(stable, std::max(std::abs(time) / 10, 1e-4 * horizon));
  // A method that only extrapolates cannot see a source switch within the step.
  if (has_switching_source_ && (method.impl().memory > 0 || method.stages() == 1))
    stable = std::min(stable, horizon / kStepsIfBlind);
  const auto fail = [&](std::string_view cause, std::string_view fix) {
    return RunError(complaint(fmt::format("step {}, t = {:g}", state.step() + 1, time), cause, fix));
  };
  if (std::isinf(stable))
    throw fail("nothing in the equation limits the step, and the run has no end time",
               "give an end time or a fixed step");

  // Up to this length, only the sources can make a step inaccurate.
  double resolved = method.order() >= 3 && limit_.follows_state() ? stable : 0;
  if (!signals.empty() && resolved > 0)
    resolved = signals.resolved(time, std::min(resolved, horizon / kFewestStepsOfARun));

  Findings found(StateAccess::history(state));
  std::optional<Check> check;
  double first_try = 0;
  int worst_entry = 0;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt, ++report.rejected_steps) {
    const double wanted = std::min(stable, std::max(found.proposal, dynamics_.has_sources() ? 0 : resolved));
    TimeSignals::Stretch stretch = signals.visible(time, wanted);
    if (const double shorter = limit_.stable_to_the_end(state, stretch.length); shorter < stretch.length)
      stretch = {shorter};
    if (!(time + stretch.length > time)) break;
    Timeline moved = timeline;
    const double dt =
        moved.take_automatic(stretch.length, stretch.end != TimeSignals::Stretch::End::Anywhere);
    const auto accept = [&](Trial trial) {
      limit_.save(trial.history);
      timeline = moved;
      return trial;
    };

    const bool is_resolved = dt <= resolved * (1 + 1e-6),
               crosses_jump = stretch.end == TimeSignals::Stretch::End::AfterJump;
    const bool is_trusted = dt <= found.trusted && static_cast<double>(state.step()) < found.next_check &&
                            (is_resolved || signals.empty());
    if ((is_resolved && !dynamics_.has_sources()) || is_trusted || crosses_jump) {
      Trial trial = integrator.attempt(state, arguments, dt, report);
      if (crosses_jump) trial.history.erase(Findings::kNextCheck), trial.history.erase(Findings::kPasses);
      return accept(std::move(trial));
    }

    if (!check) check.emplace(*this, state, horizon), first_try = dt;
    check->scale().excuse_newborn(state, dt, first_try);
    std::optional<Trial> trial = try_to_attempt(integrator, state, arguments, dt, report);
    const ErrorScale::Worst whole = trial && is_finite(*trial)
                                        ? check->of_step(advanced(state, *trial, moved.time()), dt)
                                        : ErrorScale::Worst{HUGE_VAL};
    const auto factor_for = [&](double error) {
      return std::clamp(0.8 * std::pow(error, -1.0 / (method.order() + 1)), kLargestShortening,
                        kLargestLengthening);
    };
    double error = whole.error, factor = factor_for(error);
    if (std::isfinite(error) && error > kHarmlessError && resolved > dt * factor) {
      const double of_sources = check->of_sources(dt).error;
      if (is_resolved) error = std::min(error, of_sources);
      factor =
          std::max(factor, std::min(factor_for(of_sources), resolved < stable ? resolved / dt : HUGE_VAL));
    }
    worst_entry = trial && !is_finite(*trial) ? first_broken_entry(*trial) : whole.entry;
    if (error > 1) {
      found.proposal = on_ladder(dt * std::min(factor, 0.9));
      found.passes = found.trusted = 0;
      continue;
    }

    // A step that was cut short says little about longer ones.
    const double next = on_ladder(dt * factor);
    found.proposal = dt < wanted && factor > 1 ? std::max(found.proposal, next) : next;
    found.trusted = std::min(next, 2 * dt);
    // The further an error is from the tolerance, the longer a nonlinear source takes to bring it there.
    const bool is_linear =
        signals.empty() && limit_.follows_state() && !dynamics_.jacobian(Terms::Sources).depends_on_state();
    const double calm = is_linear ? 128 : std::min(64.0, 2 * std::pow(error, -1.0 / (method.order() + 1)));
    // Nothing warns of a jump, but one that goes unchecked costs little in a run of many steps.
    const double run = std::isfinite(horizon) ? horizon / stable : static_cast<double>(state.step());
    const double most = check->has_jumps() ? std::max(1.0, std::pow(run / kStepsToHideAJump, 2)) : calm;
    found.next_check =
        static_cast<double>(state.step()) +
        std::floor(std::min({most, calm, std::exp2(std::min(found.passes++ - method.impl().memory, 8.0))}));
    found.save(trial->history);
    check->save(trial->history);
    return accept(std::move(*trial));
  }
  throw fail(fmt::format("the automatic step has shrunk to {:.1e}, for the sake of the field '{}'",
                         std::min(stable, found.proposal), dynamics_.field_of(worst_entry)),
             kVanishingStepHint);
}

}  // namespace opflow
