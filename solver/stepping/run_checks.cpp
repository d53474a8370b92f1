// Checks of what a run is asked to do.
#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/consensus.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/laws/scheme_checks.hpp>
#include <opflow/solver/stepping/step_controller.hpp>

namespace opflow {
namespace {

void require_positive(double value, std::string_view what) {
  if (!(value > 0) || !std::isfinite(value))
    throw InputError("Stepper", fmt::format("{} is {}", what, value), "give a positive, finite number");
}

void check_step_size(const Scheme& scheme) {
  const StepSize& size = scheme.step_size;
  if (const auto* dt = std::get_if<double>(&size)) require_positive(*dt, "the step size");
  if (const AutomaticStep* automatic = scheme.automatic()) {
    require_positive(automatic->cfl, "cfl");
    if (automatic->wave_speed) check_magnitude(*automatic->wave_speed, {}, "wave speed");
    if (automatic->diffusivity) check_magnitude(*automatic->diffusivity, {}, "diffusivity");
  }
  if (const auto* adaptive = std::get_if<AdaptiveStep>(&size)) {
    require_positive(adaptive->tolerance, "the tolerance");
    require_positive(adaptive->absolute_tolerance.value_or(1), "the absolute tolerance");
    require_positive(adaptive->first.value_or(1), "the first step");
    check_tolerance(adaptive->tolerance, scheme.method);
  }
}

/// The cfl scales the steps, as it does those of other methods.
StepSize by_accuracy_alone(StepSize size) {
  constexpr double kTolerance = 1e-4;
  if (const auto* automatic = std::get_if<AutomaticStep>(&size))
    return AdaptiveStep{
        std::clamp(kTolerance * std::pow(automatic->cfl / AutomaticStep().cfl, 3), 1e-6, 0.1)};
  if (auto* adaptive = std::get_if<AdaptiveStep>(&size)) adaptive->limit.reset();
  return size;
}

void check_plan(const Until& until, const std::vector<Observer>& observers) {
  if (const auto* end = std::get_if<double>(&until); end && std::isnan(*end))
    throw InputError("Stepper", "the end time is NaN", "give a time, or Steps{count}");
  if (const auto* steps = std::get_if<Steps>(&until); steps && steps->count < 0)
    throw InputError("Stepper", fmt::format("there is no step {}", steps->count),
                     "steps count from 0, at the initial value");
  for (const Observer& observer : observers) {
    require_positive(observer.every.value_or(1), "an output interval");
    require_positive(observer.monitor_every, "monitor_every");
    if (observer.every && !observer.on_output)
      throw InputError("Stepper", "an observer has an interval, but nothing to do then",
                       "give it on_output, or leave out every");
    if (!observer.monitors.empty() && !observer.on_step)
      throw InputError("Stepper", "an observer has monitors, but nothing to take their values",
                       "give it on_step, or leave out the monitors");
  }
}

/// Ranks that differ in these would wait for each other for good. Observers that only watch may differ.
void require_same_plan(const Communicator& ranks, const Until& until,
                       const std::vector<Observer>& observers) {
  if (ranks.size() == 1) return;
  const auto* steps = std::get_if<Steps>(&until);
  std::string plan =
      steps ? fmt::format("{} steps", steps->count) : fmt::format("{}", std::get<double>(until));
  for (const Observer& observer : observers) {
    if (observer.on_output) plan += fmt::format(", output every {}", observer.every.value_or(0));
    if (observer.on_launch) plan += ", receivers";
    if (!observer.monitors.empty())
      plan += fmt::format(", {} monitors every {}", observer.monitors.size(), observer.monitor_every);
  }
  if (const auto other = first_to_differ(ranks, plan))
    throw InputError(
        "Stepper", fmt::format("ranks 0 and {} differ in the end of the run, or in their observers", *other),
        "give all ranks the same; each takes part in writing frames, checkpoints and the log");
}

}  // namespace

Scheme checked(Scheme scheme) {
  check_step_size(scheme);
  if (scheme.method.impl().is_stable_at_any_step()) scheme.step_size = by_accuracy_alone(scheme.step_size);
  return scheme;
}

RunReport with_observers(const Until& until, const std::vector<Observer>& observers, const State& state,
                         const std::function<RunReport()>& run) {
  check_plan(until, observers);

  // Every observer gets to close its files, and the first failure is the one reported.
  std::exception_ptr failure;
  const auto attempt = [&](const std::function<void()>& action) {
    try {
      if (action) action();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  };
  RunReport report;
  attempt([&] {
    require_same_plan(state.discretization().mesh().communicator(), until, observers);
    report = run();
  });
  for (const Observer& observer : observers) attempt(observer.on_end);
  if (failure) std::rethrow_exception(failure);
  return report;
}

}  // namespace opflow
