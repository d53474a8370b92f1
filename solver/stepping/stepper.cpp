#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/consensus.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/compile.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/laws/scheme_checks.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/run_steps.hpp>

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

struct Stepper::Impl {
  Programs& compile_for(const State& state) {
    if (!programs || !programs->fit(state)) programs = std::make_unique<Programs>(scheme, state, arguments);
    return *programs;
  }

  /// An observer could otherwise take the programs away from under the run.
  void require_idle() const {
    if (is_running)
      throw InputError("Stepper", "an observer has called the stepper that it is watching", kChangeHint);
  }

  Scheme scheme;
  Fields arguments;
  std::unique_ptr<Programs> programs;
  bool is_running = false;
};

Stepper::Stepper(Method method, Operator rates, StepSize step_size, Fields arguments) {
  Scheme scheme{std::move(method), std::move(rates), std::move(step_size)};
  check_step_size(scheme);
  if (scheme.method.impl().is_stable_at_any_step()) scheme.step_size = by_accuracy_alone(scheme.step_size);
  impl_ = std::make_shared<Impl>(Impl{std::move(scheme), std::move(arguments)});
}

RunReport Stepper::advance(State& state, Until until, const std::vector<Observer>& observers) {
  impl_->require_idle();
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
    impl_->is_running = true;
    require_same_plan(state.discretization().mesh().communicator(), until, observers);
    report = run_steps(impl_->compile_for(state), state, until, observers);
  });
  impl_->is_running = false;
  for (const Observer& observer : observers) attempt(observer.on_end);
  if (failure) std::rethrow_exception(failure);
  return report;
}

void Stepper::set_arguments(const Fields& changed) {
  impl_->require_idle();
  if (!replace_arguments(impl_->arguments, changed, "Stepper")) impl_->programs.reset();
  if (impl_->programs) impl_->programs->set_arguments(changed);
}

StepLimit Stepper::stability_limit(const State& state) {
  impl_->require_idle();
  return impl_->compile_for(state).smooth.stability_limit(state);
}

Explanation Stepper::explain(const State& state) {
  Explanation text = impl_->compile_for(state).first_for(state).integrator().main_routine().explain();

  // The program's own inputs are packed, so the types are told as the operator's author knows them.
  const NamedExprs rates = Packing(state).rates_by_field(impl_->scheme.rates);
  const Types types = StateAccess::check(state, rates, impl_->arguments);
  text.types.clear();
  for (const Expr& e : postorder(values_of(rates)))
    if (e.op() == Op::Input)
      text.types += fmt::format("input {}: {}\n", e.attribute().name(), to_string(types.at(e).type));
  for (const auto& [name, e] : rates)
    text.types += fmt::format("rate of {}: {}\n", name,
                              to_string(stored_type(types.at(e), state.discretization().precision())));
  return text;
}

}  // namespace opflow
