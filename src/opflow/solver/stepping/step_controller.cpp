#include <opflow/solver/stepping/step_controller.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/state_access.hpp>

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
/// In tolerances a unit of time. Slower changes say nothing of the scale that matters.
constexpr double kAtRest = 1e-5;
constexpr double kNoError = 1e-20;
/// Keeps the steps of a state at rest finite, in float32 too.
constexpr double kLongestStep = 1e30;
/// At t = 0 no step is lost in the rounding of the time, so the tries are counted.
constexpr int kMostTries = 50;

/// Infinite if there is a NaN.
double largest(const Field& entries) {
  double found = 0;
  for (const double entry : entries.values()) found = std::isnan(entry) ? HUGE_VAL : std::max(found, entry);
  return found;
}

Routine start_routine(const PackedEquation& equation) {
  const Expr q = StepTemplate::start(), rate = stored(equation.rate(q, t()), "rate");
  return equation.routine(
      {{"rate", rate}, {"size", equation.error(q, q, q)}, {"speed", equation.error(rate, q, q)}});
}

/// A trial, with the reason that it is no good if that should be so.
struct Verdict {
  Trial trial;
  double error = HUGE_VAL;
  std::string fault;
};

Verdict judge(const State& state, const Fields& arguments, Integrator& integrator, double dt,
              RunReport& report) try {
  Verdict verdict{integrator.attempt(state, arguments, dt, report)};
  const std::vector<double> finite = verdict.trial.finite.values(), errors = verdict.trial.error.values();
  const bool is_finite = std::ranges::count(finite, 0.0) == 0;
  if (is_finite) verdict.error = largest(verdict.trial.error);
  if (verdict.error <= 1) return verdict;

  std::ptrdiff_t worst = 0;
  for (std::ptrdiff_t i = 0; i < std::ssize(errors); ++i)
    if (finite[i] == 0 || std::isnan(errors[i]) || errors[i] > errors[worst]) worst = i;
  auto field = state.fields().begin();
  for (; worst >= field->second.size(); ++field) worst -= field->second.size();
  verdict.fault =
      fmt::format("the field '{}' {}", field->first,
                  std::isinf(verdict.error) ? "gets a NaN or an infinity" : "misses the tolerance");
  return verdict;
} catch (const NoConvergence&) {
  return {.fault = "the linear solver does not converge"};
}

}  // namespace

StepController::StepController(const AdaptiveStep& settings, const Method& method,
                               const PackedEquation& equation)
    : first_(settings.first), exponent_(1.0 / method.impl().error_order), start_(start_routine(equation)) {
  const DType precision = equation.packing().discretization().precision();
  if (settings.tolerance < epsilon(precision))
    throw InputError(complaint("Stepper",
                               fmt::format("a tolerance of {} is below the rounding of {}",
                                           settings.tolerance, to_string(precision)),
                               fmt::format("ask for no less than {:.0e}", 10 * epsilon(precision))));
}

void StepController::start(State& state, const Fields& arguments, double time_left, RunReport& report) const {
  Fields& history = StateAccess::history(state);
  if (history.contains(kNextStep)) return;
  const Future found = start_(PackedEquation::given(arguments, StateAccess::packed(state), state.time(), 0));
  ++report.rhs_evaluations;
  // A step that changes the state by a hundredth. Where none does, the controller finds the scale from
  // a short one, which must be short beside the run in any unit of time.
  const double speed = largest(found["speed"]);
  const double guess = speed < kAtRest ? 0 : 0.01 * std::max(largest(found["size"]), 1.0) / speed;
  const double first = std::isnormal(guess) && guess < time_left ? guess : std::min(1e-6, 1e-4 * time_left);
  history.insert_or_assign(PackedEquation::kRate, found["rate"]);
  history.insert_or_assign(kLastError, 1.0);
  history.insert_or_assign(kNextStep, first_.value_or(std::max(first, 1e-12 * std::abs(state.time()))));
}

Trial StepController::step(const State& state, const Fields& arguments, Integrator& integrator,
                           Timeline& timeline, double longest, RunReport& report) const {
  const double shortest = 16 * std::numeric_limits<double>::epsilon() * std::abs(state.time());
  const double last_error = StateAccess::history(state).at(kLastError).value();
  double proposal = StateAccess::history(state).at(kNextStep).value();
  std::string fault = "longer ones miss the tolerance";
  for (int tries = 0; tries < kMostTries && proposal > shortest; ++tries, ++report.rejected_steps) {
    Timeline moved = timeline;
    const double dt = moved.take_automatic(std::min(proposal, longest));
    auto [trial, error, why] = judge(state, arguments, integrator, dt, report);
    if (error > 1) {
      proposal = dt * std::max(kLeastFactor, kSafety * std::pow(error, -exponent_));
      fault = "in longer ones " + why;
      continue;
    }
    // A step that was cut short, to land on a time, says little about the one proposed.
    if (dt == proposal) {
      const double factor =
          kSafety * std::pow(error, -0.7 * exponent_) * std::pow(last_error, 0.4 * exponent_);
      proposal = dt * std::clamp(factor, kLeastFactor, tries == 0 ? kLargestFactor : 1);
      // At rest nothing warns of a source that starts late, so the steps stay short beside the time.
      if (error < kNoError) proposal = std::min(proposal, std::max(dt, std::abs(state.time()) / 10));
      trial.history.at(kLastError) = std::max(error, kLeastError);
    }
    trial.history.at(kNextStep) = std::min(proposal, kLongestStep);
    timeline = std::move(moved);
    return std::move(trial);
  }
  throw RunError(complaint(fmt::format("step {}, t = {:g}", state.step() + 1, state.time()),
                           fmt::format("the adaptive step has shrunk to {:.1e}: {}", proposal, fault),
                           "look for a solution that blows up here, or for a root or logarithm of a negative "
                           "number in the rates"));
}

}  // namespace opflow
