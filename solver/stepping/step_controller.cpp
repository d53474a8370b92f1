#include <opflow/solver/stepping/step_controller.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/error_scale.hpp>

namespace opflow {
namespace {

// In the history.
constexpr const char* kNextStep = "next dt";
constexpr const char* kLastError = "last error";

constexpr double kSafety = 0.9;
constexpr double kLeastFactor = 0.2;
constexpr double kLargestFactor = 5;
/// Smaller errors count as this in the controller's memory, so that a lull does not hold back later steps.
constexpr double kLeastError = 1e-4;
constexpr double kNoError = 1e-20;
/// Keeps the steps of a state at rest finite, in float32 too.
constexpr double kLongestStep = 1e30;
/// At t = 0 no step is lost in the rounding of the time, so the tries are counted.
constexpr int kMostTries = 50;

TapedRoutine start_routine(const PackedEquation& equation) {
  const Expr q = StepTemplate::start(), rate = stored(equation.rate(q, t()), "rate");
  return equation.taped({{"rate", rate}, {"sizes", maximum(abs(q))}, {"speeds", maximum(abs(rate))}});
}

/// A step that changes no entry by more than a hundredth. Where that tells nothing, the controller finds the
/// scale from a short one, which must be short beside the run in any unit of time.
double first_step(const std::vector<double>& sizes, const std::vector<double>& speeds, double time_left) {
  double guess = HUGE_VAL;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    if (sizes[i] > 0) guess = std::fmin(guess, 0.01 * sizes[i] / speeds[i]);
  if (std::isinf(time_left)) return std::isnormal(guess) ? guess : 1e-6;
  return std::clamp(guess < time_left ? guess : 1e-4 * time_left, 1e-8 * time_left, time_left);
}

/// The two halves of a trial's estimate.
struct Estimate {
  explicit Estimate(const Trial& trial)
      : errors(trial.error.values()), magnitudes(errors.begin() + std::ssize(errors) / 2, errors.end()) {
    errors.resize(magnitudes.size());
  }

  std::vector<double> errors;
  std::vector<double> magnitudes;
};

/// For errors that are in units of the tolerance already.
ErrorScale::Worst largest_of(const std::vector<double>& errors) {
  ErrorScale::Worst worst;
  for (int i = 0; i < std::ssize(errors); ++i)
    if (!(errors[i] <= worst.error)) worst = {std::isnan(errors[i]) ? HUGE_VAL : errors[i], i};
  return worst;
}

}  // namespace

void check_tolerance(double tolerance, const Method& method, std::optional<DType> precision) {
  const std::string place = place_or("Stepper");
  if (!method.estimates_error())
    throw InputError(place, fmt::format("'{}' has no error estimate to adapt the step to", method.name()),
                     R"(take "bs32", "dopri5", "ark3", "esdirk3" or a table with embedded weights)");
  if (tolerance >= 1)
    throw InputError(place, fmt::format("the tolerance is {}", tolerance),
                     "give a relative error between 0 and 1, such as 1e-6");
  if (precision && tolerance < epsilon(*precision))
    throw InputError(
        place, fmt::format("a tolerance of {} is below the rounding of {}", tolerance, to_string(*precision)),
        fmt::format("ask for no less than {:.0e}", 10 * epsilon(*precision)));
}

StepController::StepController(const AdaptiveStep& settings, Dynamics& dynamics,
                               const PackedEquation& equation, StabilityLimit* limit)
    : settings_(settings),
      dynamics_(dynamics),
      equation_(equation),
      limit_(limit),
      exponent_(1.0 / dynamics.method().impl().error_order),
      start_(start_routine(equation)) {
  check_tolerance(settings.tolerance, dynamics.method(), equation.packing().dtype());
}

void StepController::start(State& state, const Fields& arguments, double time_left, RunReport& report) const {
  if (limit_) limit_->automatic_step(state, time_left);
  dynamics_.signals(state);
  Fields& history = StateAccess::history(state);
  if (history.contains(kNextStep)) return;
  Invocations invocations;
  const Future found =
      start_(PackedEquation::given(arguments, StateAccess::packed(state), state.time(), 0), invocations);
  equation_.record(std::move(invocations));
  ++report.rhs_evaluations;
  const std::vector<double> sizes = found["sizes"].values();
  const double first =
      std::max(first_step(sizes, found["speeds"].values(), time_left), 1e-12 * std::abs(state.time()));
  ErrorScale scale(dynamics_, state);
  scale.note_sizes(sizes);
  scale.save(history);
  history.insert_or_assign(PackedEquation::kRate, found["rate"]);
  history.insert_or_assign(kLastError, 1.0);
  history.insert_or_assign(kNextStep, settings_.first.value_or(first));
}

Trial StepController::step(const State& state, const Fields& arguments, Integrator& integrator,
                           Timeline& timeline, RunReport& report) const {
  const TimeSignals& signals = dynamics_.signals(state);
  const double time = state.time(), shortest = 16 * std::numeric_limits<double>::epsilon() * std::abs(time);
  const double longest = std::min(
      {limit_ ? limit_->automatic_step(state, timeline.time_left()) : HUGE_VAL, timeline.time_left(),
       dynamics_.has_abrupt_source() ? (time + timeline.time_left()) / kStepsWithAbruptSource : HUGE_VAL});
  const double last_error = StateAccess::history(state).at(kLastError).value();
  double proposal = StateAccess::history(state).at(kNextStep).value();
  const double first_try = std::min(proposal, longest);
  ErrorScale scale(dynamics_, state);
  std::string fault = "longer ones miss the tolerance";

  const auto judge = [&](const Trial& trial) -> ErrorScale::Worst {
    if (!is_finite(trial)) return {HUGE_VAL, first_broken_entry(trial)};
    const Estimate estimate(trial);
    if (settings_.absolute_tolerance) return largest_of(estimate.errors);
    const auto weigh = [&] {
      return scale.weigh(estimate.errors, estimate.magnitudes, settings_.tolerance, trial.dt);
    };
    scale.note_step(trial.dt, first_try);
    const ErrorScale::Worst worst = weigh();
    return scale.reassess(trial.dt, worst.error, time + timeline.time_left()) ? weigh() : worst;
  };

  for (int tries = 0; tries < kMostTries && proposal > shortest; ++tries, ++report.rejected_steps) {
    const double wanted = std::min(proposal, longest);
    const auto [length, end] =
        signals.visible(time, limit_ ? limit_->stable_to_the_end(state, wanted) : wanted);
    Timeline moved = timeline;
    const double dt = moved.take_automatic(length, end != TimeSignals::Stretch::End::Anywhere);
    std::optional<Trial> trial = try_to_attempt(integrator, state, arguments, dt, report);
    const bool crosses_jump = end == TimeSignals::Stretch::End::AfterJump && trial && is_finite(*trial);
    const auto [error, entry] = crosses_jump ? ErrorScale::Worst{}
                                : trial      ? judge(*trial)
                                             : ErrorScale::Worst{HUGE_VAL};
    if (error > 1) {
      proposal = dt * std::max(kLeastFactor, kSafety * std::pow(error, -exponent_));
      fault = !trial ? "in longer ones the implicit stages cannot be solved for"
                     : fmt::format("in longer ones the field '{}' {}", dynamics_.packing().field_of(entry),
                                   std::isinf(error) ? "gets a NaN or an infinity" : "misses the tolerance");
      continue;
    }
    // A step that was cut short, to land on a time, says little about the one proposed.
    if (dt == proposal) {
      const double factor =
          kSafety * std::pow(error, -0.7 * exponent_) * std::pow(last_error, 0.4 * exponent_);
      proposal = dt * std::clamp(factor, kLeastFactor, tries == 0 ? kLargestFactor : 1);
      // At rest nothing warns of what a user's function does later, so the steps stay short beside the time.
      if (signals.is_opaque() && error < kNoError)
        proposal = std::min(proposal, std::max(dt, std::abs(time) / 10));
      trial->history.at(kLastError) = std::max(error, kLeastError);
    }
    trial->history.at(kNextStep) = std::min(proposal, kLongestStep);
    scale.note_sizes(Estimate(*trial).magnitudes);
    scale.save(trial->history);
    if (limit_) limit_->save(trial->history);
    timeline = std::move(moved);
    return std::move(*trial);
  }
  throw RunError(moment_of(state), fmt::format("the adaptive step has shrunk to {:.1e}: {}", proposal, fault),
                 kVanishingStepHint);
}

}  // namespace opflow
