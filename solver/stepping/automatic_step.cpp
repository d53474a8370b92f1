#include <opflow/solver/stepping/automatic_step.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/history.hpp>
#include <opflow/solver/stepping/step_doubling.hpp>

namespace opflow {
namespace {

/// At the default cfl.
constexpr double kRunTolerance = 1e-4;
/// With fewer steps, even stable ones are checked: something slow beside the mesh, such as a boundary's
/// cooling, is all that happens.
constexpr double kFewestStepsOfARun = 50;
constexpr double kShortRunAllowance = 1000;
/// In a run of more steps, an abrupt change that goes unchecked costs little.
constexpr double kStepsToHideAJump = 1000;
/// For a method that only extrapolates, and so cannot see a source switch within a step.
constexpr double kStepsIfBlind = 5000;
constexpr double kLargestLengthening = 5;
constexpr double kLargestShortening = 0.2;
/// An error below this would let the step grow, so its causes need not be told apart.
constexpr double kHarmlessError = 0.1;
constexpr int kMostAttempts = 60;
/// After a step that broke a constraint, the next ones lengthen by this factor each.
constexpr double kRecovery = 1.05;
constexpr double kLeastBoldness = 1e-4;

/// What earlier checks have found.
struct Findings {
  static constexpr const char* kProposal = "accurate dt";
  static constexpr const char* kTrusted = "trusted dt";
  static constexpr const char* kNextCheck = "next check";
  static constexpr const char* kPasses = "checks passed";
  static constexpr const char* kBoldness = "share of stable dt";

  explicit Findings(const Fields& history)
      : proposal(1 / recall(history, kProposal)),
        trusted(recall(history, kTrusted)),
        next_check(recall(history, kNextCheck)),
        passes(recall(history, kPasses)),
        boldness(recall(history, kBoldness, 1)) {}

  void save(Fields& history) const {
    history.insert_or_assign(kProposal, 1 / proposal);  // It may be infinite.
    history.insert_or_assign(kTrusted, trusted);
    history.insert_or_assign(kNextCheck, next_check);
    history.insert_or_assign(kPasses, passes);
    if (boldness * kRecovery < 1)
      history.insert_or_assign(kBoldness, boldness * kRecovery);
    else
      history.erase(kBoldness);
  }

  double proposal;
  /// Up to this length, a step goes unchecked until step `next_check`.
  double trusted;
  double next_check;
  /// In a row.
  double passes;
  /// The share of the stable step that keeps the constraints.
  double boldness;
};

/// A smaller cfl shortens accurate steps as it does stable ones. Methods of low order could not afford the
/// full tolerance.
double run_tolerance(int order, double cfl) {
  constexpr std::array kAllowance{30.0, 3.0, 1.0};
  return kRunTolerance * kAllowance[std::min(order, 3) - 1] *
         std::pow(std::min(1.0, cfl / AutomaticStep().cfl), order);
}

/// Rounded down to a coarse scale, so that devices and numbers of ranks agree on it.
double on_ladder(double dt) { return std::exp2(std::floor(16 * std::log2(dt)) / 16); }

}  // namespace

/// The search for one step.
class AutomaticPace::Search {
 public:
  Search(const AutomaticPace& pace, const State& state, double time_left)
      : dynamics_(pace.dynamics_),
        limit_(pace.limit_),
        method_(dynamics_.method()),
        signals_(dynamics_.signals(state)),
        state_(state),
        tolerance_(pace.tolerance_),
        horizon_(state.time() + time_left),
        longest_(longest(time_left)),
        resolved_(resolved()),
        found_(StateAccess::history(state)) {
    if (std::isinf(longest_))
      fail("nothing in the equation limits the step, and the run has no end time",
           "give an end time or a fixed step");
  }

  /// Nothing if the step has to be repeated. Otherwise it moves `timeline` on.
  std::optional<Trial> attempt(const Fields& arguments, Integrator& integrator, Timeline& timeline,
                               RunReport& report) {
    using End = TimeSignals::Stretch::End;
    const double wanted = std::min(found_.boldness * longest_,
                                   std::max(found_.proposal, dynamics_.has_sources() ? 0 : resolved_));
    TimeSignals::Stretch stretch = signals_.visible(state_.time(), wanted);
    if (const double shorter = limit_.stable_to_the_end(state_, stretch.length); shorter < stretch.length)
      stretch = {shorter};
    if (!(state_.time() + stretch.length > state_.time())) give_up();
    Timeline moved = timeline;
    const double dt = moved.take_automatic(stretch.length, stretch.end != End::Anywhere);

    const bool crosses_jump = stretch.end == End::AfterJump, is_checked = !crosses_jump && needs_check(dt);
    std::optional<Trial> trial = is_checked ? try_to_attempt(integrator, state_, arguments, dt, report)
                                            : integrator.attempt(state_, arguments, dt, report);
    if (dynamics_.captures_shocks() && trial && !keeps_constraints(*trial)) return std::nullopt;
    if (is_checked && !is_accurate(trial, moved.time(), dt < wanted)) return std::nullopt;
    if (!stays_stable(*trial, moved.time())) return std::nullopt;

    if (is_checked) doubling_->save(trial->history);
    if (crosses_jump) found_.next_check = found_.passes = 0;
    found_.save(trial->history);
    limit_.save(trial->history);
    timeline = moved;
    return trial;
  }

  [[noreturn]] void give_up() const {
    fail(fmt::format("the automatic step has shrunk to {:.1e}, for the sake of the field '{}'",
                     std::min(longest_, found_.proposal), dynamics_.packing().field_of(worst_entry_)),
         kVanishingStepHint);
  }

 private:
  double longest(double time_left) const {
    double dt = std::min(limit_.automatic_step(state_, time_left), time_left);
    // Nothing warns of what a user's function of t does later, so the steps stay short beside the time.
    if (signals_.is_opaque()) dt = std::min(dt, std::max(std::abs(state_.time()) / 10, 1e-4 * horizon_));
    const bool is_blind =
        dynamics_.has_switching_source() && (method_.impl().memory > 0 || method_.stages() == 1);
    return dynamics_.has_abrupt_source()
               ? std::min(dt, horizon_ / (is_blind ? kStepsIfBlind : kStepsWithAbruptSource))
               : dt;
  }

  /// Up to this length, only the sources can make a step inaccurate.
  double resolved() const {
    if ((method_.order() < 3 && !dynamics_.captures_shocks()) || !limit_.follows_state()) return 0;
    const double dt = std::min(longest_, horizon_ / kFewestStepsOfARun);
    return signals_.empty() ? dt : signals_.resolved(state_.time(), dt);
  }

  bool is_resolved(double dt) const { return dt <= resolved_ * (1 + 1e-6); }

  bool needs_check(double dt) const {
    if (is_resolved(dt) && !dynamics_.has_sources()) return false;
    const bool is_calm = is_resolved(dt) || (signals_.empty() && dt <= horizon_ / kFewestStepsOfARun);
    return !is_calm || dt > found_.trusted || static_cast<double>(state_.step()) >= found_.next_check;
  }

  /// Speeds may rise within a step. If no step will do, the run gets the NaN, and reports it.
  bool keeps_constraints(const Trial& trial) {
    if (is_finite(trial) || found_.boldness < kLeastBoldness) return true;
    found_.boldness = std::min(found_.boldness, trial.dt / longest_) / 2;
    return false;
  }

  /// A flow that starts from rest has no speed to go by until the step has been taken.
  bool stays_stable(const Trial& trial, double end) {
    const double there = limit_.step_after(advanced(state_, trial, end));
    // Later, a NaN is the equation's own, and the next step reports it.
    if (std::isnan(there) ? state_.step() > 0 || ++undefined_ends_ > 8 : there > trial.dt / 2) return true;
    longest_ = std::fmax(there, trial.dt / 10);
    found_.trusted = 0;
    return false;
  }

  bool is_accurate(const std::optional<Trial>& trial, double end, bool is_cut_short) {
    // Transport is checked only since the run is short, so the few steps of the whole run may share a wider
    // tolerance.
    const bool is_plain = signals_.empty() && !dynamics_.has_sources() && resolved_ > 0;
    if (!doubling_)
      doubling_.emplace(dynamics_, state_,
                        tolerance_ * (is_plain ? kShortRunAllowance * longest_ / horizon_ : 1), horizon_);
    const double dt = end - state_.time();
    ErrorScale::Worst worst{HUGE_VAL, trial ? first_broken_entry(*trial) : 0};
    if (trial && is_finite(*trial)) worst = doubling_->of_step(advanced(state_, *trial, end), trial->dt);
    worst_entry_ = worst.entry;

    double error = worst.error, factor = factor_for(error);
    // With implicit terms the sources' step costs as much as the whole one, and seldom errs less.
    const bool is_worth_a_look = error > 1 || !method_.impl().stiff || std::fmod(found_.passes, 8) == 0;
    if (std::isfinite(error) && error > kHarmlessError && resolved_ > dt * factor && is_worth_a_look) {
      const double of_sources = doubling_->of_sources(trial->dt);
      if (is_resolved(trial->dt)) error = std::min(error, of_sources);
      factor = std::max(factor,
                        std::min(factor_for(of_sources), resolved_ < longest_ ? resolved_ / dt : HUGE_VAL));
    }
    if (error > 1) {
      found_.proposal = on_ladder(dt * std::min(factor, 0.9));
      found_.passes = found_.trusted = 0;
      return false;
    }
    const double next = on_ladder(dt * factor);
    // A step that was cut short says little about longer ones.
    found_.proposal = is_cut_short && factor > 1 ? std::max(found_.proposal, next) : next;
    found_.trusted = std::min(next, 2 * dt);
    found_.next_check = static_cast<double>(state_.step()) + std::floor(steps_to_next_check(error));
    ++found_.passes;
    return true;
  }

  double factor_for(double error) const {
    return std::clamp(0.8 * std::pow(error, -1.0 / (method_.order() + 1)), kLargestShortening,
                      kLargestLengthening);
  }

  double steps_to_next_check(double error) const {
    // The further an error is from the tolerance, the longer a nonlinear source takes to bring it there.
    const bool is_linear =
        signals_.empty() && limit_.follows_state() && !dynamics_.jacobian(Terms::Sources).depends_on_state();
    double steps = is_linear ? 128 : std::min(64.0, 2 * std::pow(error, -1.0 / (method_.order() + 1)));
    if (dynamics_.has_abrupt_source() || signals_.has_moving_jump()) {
      const double run = std::isfinite(horizon_) ? horizon_ / longest_ : static_cast<double>(state_.step());
      steps = std::min(steps, std::max(1.0, std::pow(run / kStepsToHideAJump, 2)));
    }
    return std::min(steps, std::exp2(std::min(found_.passes - method_.impl().memory, 8.0)));
  }

  [[noreturn]] void fail(std::string_view cause, std::string_view fix) const {
    throw RunError(moment_of(state_), cause, fix);
  }

  Dynamics& dynamics_;
  StabilityLimit& limit_;
  const Method& method_;
  const TimeSignals& signals_;
  const State& state_;
  double tolerance_;
  double horizon_;
  double longest_;
  double resolved_;
  Findings found_;
  std::optional<StepDoubling> doubling_;
  int worst_entry_ = 0;
  int undefined_ends_ = 0;
};

AutomaticPace::AutomaticPace(const AutomaticStep& settings, Dynamics& dynamics, StabilityLimit& limit)
    : dynamics_(dynamics),
      limit_(limit),
      tolerance_(run_tolerance(dynamics.method().order(), settings.cfl)) {}

void AutomaticPace::start(const State& state, const Timeline& timeline) {
  limit_.automatic_step(state, timeline.time_left());
  dynamics_.signals(state);
  if (dynamics_.has_sources()) dynamics_.compare(state, state);
}

Trial AutomaticPace::step(const State& state, const Fields& arguments, Integrator& integrator,
                          Timeline& timeline, RunReport& report) {
  Search search(*this, state, timeline.time_left());
  for (int attempt = 0; attempt < kMostAttempts; ++attempt, ++report.rejected_steps)
    if (std::optional<Trial> trial = search.attempt(arguments, integrator, timeline, report))
      return std::move(*trial);
  search.give_up();
}

}  // namespace opflow
