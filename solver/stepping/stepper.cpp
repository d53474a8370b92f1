#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/consensus.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/compile/compile.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/law_watch.hpp>
#include <opflow/solver/laws/scheme_checks.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/automatic_step.hpp>
#include <opflow/solver/stepping/growth_watch.hpp>
#include <opflow/solver/stepping/history_owner.hpp>
#include <opflow/solver/stepping/step_controller.hpp>
#include <opflow/solver/stepping/step_pipeline.hpp>

namespace opflow {
namespace {

constexpr const char* kLimiterHint =
    "a limiter in after_stage gives NaN once an element's mean breaks a constraint; use ssprk3 with a "
    "smaller step, and check the boundary states and the fluxes";

constexpr const char* kNotFiniteHint =
    "the step was stable when it was last checked, so look for a solution that blows up, a division by zero, "
    "or a root or logarithm of a negative number, such as a pressure beside a shock that has no limiter";

constexpr const char* kChangeHint = "advance to that time, make the change, and advance again";

void require_positive(double value, std::string_view what) {
  if (!(value > 0) || !std::isfinite(value))
    throw InputError("Stepper", fmt::format("{} is {}", what, value), "give a positive, finite number");
}

const AutomaticStep* automatic_part(const StepSize& size) {
  const auto* adaptive = std::get_if<AdaptiveStep>(&size);
  return adaptive && adaptive->limit ? &*adaptive->limit : std::get_if<AutomaticStep>(&size);
}

void check_step_size(const StepSize& size, const Method& method) {
  if (const auto* dt = std::get_if<double>(&size)) require_positive(*dt, "the step size");
  if (const AutomaticStep* automatic = automatic_part(size)) {
    require_positive(automatic->cfl, "cfl");
    if (automatic->wave_speed) check_magnitude(*automatic->wave_speed, {}, "wave speed");
    if (automatic->diffusivity) check_magnitude(*automatic->diffusivity, {}, "diffusivity");
  }
  if (const auto* adaptive = std::get_if<AdaptiveStep>(&size)) {
    require_positive(adaptive->tolerance, "the tolerance");
    require_positive(adaptive->absolute_tolerance.value_or(1), "the absolute tolerance");
    require_positive(adaptive->first.value_or(1), "the first step");
    check_tolerance(adaptive->tolerance, method);
  }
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

/// For code that calls observers. The device may be steps ahead of them, so a change would come at no known
/// time.
void keeping_intact(const State& state, const auto& observe) {
  const Field before = StateAccess::packed(state);
  observe();
  if (&StateAccess::packed(state).impl() != &before.impl())
    throw InputError("Stepper", "an observer has changed the state that it is watching", kChangeHint);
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
    if (!observer.monitors.empty())
      plan += fmt::format(", {} monitors every {}", observer.monitors.size(), observer.monitor_every);
  }
  if (const auto other = first_to_differ(ranks, plan))
    throw InputError(
        "Stepper", fmt::format("ranks 0 and {} differ in the end of the run, or in their observers", *other),
        "give all ranks the same; each takes part in writing frames, checkpoints and the log");
}

bool is_asked_to_stop(const Communicator& ranks, const std::vector<Observer>& observers) {
  const auto says_so = [](const Observer& observer) {
    return observer.should_stop && observer.should_stop();
  };
  return sum_over_ranks(ranks,
                        run_or_interrupt(ranks, [&] { return std::ranges::any_of(observers, says_so); })) > 0;
}

}  // namespace

struct Stepper::Impl {
  /// All that steps the states of one discretization and one list of fields. Its parts refer to one another.
  struct Compiled {
    Compiled(const Impl& stepper, const State& state)
        : equation(state, stepper.rates, stepper.method.impl().after_stage, stepper.step_size,
                   stepper.arguments),
          integrator(stepper.method.impl().make_integrator(equation, state)),
          dynamics(stepper.method, stepper.rates, stepper.arguments, equation, *integrator),
          limit(dynamics, automatic_part(stepper.step_size), stepper.rates, state, stepper.arguments),
          watch(dynamics, std::holds_alternative<double>(stepper.step_size) ? &limit : nullptr),
          law_watch(stepper.rates, stepper.method.impl().stiff, state, Regime::Transient),
          owner(stepper.method, equation, stepper.rates) {
      if (const auto* automatic = std::get_if<AutomaticStep>(&stepper.step_size))
        pace.emplace(*automatic, dynamics, limit);
      if (const auto* adaptive = std::get_if<AdaptiveStep>(&stepper.step_size))
        controller.emplace(*adaptive, dynamics, equation, adaptive->limit ? &limit : nullptr);
      if (equation.has_after_stage())
        after_stage = StepTemplate(equation).routine(equation.after_stage(StepTemplate::start(), t()));
    }

    PackedEquation equation;
    std::unique_ptr<Integrator> integrator;
    Dynamics dynamics;
    StabilityLimit limit;
    GrowthWatch watch;
    LawWatch law_watch;
    HistoryOwner owner;
    std::optional<AutomaticPace> pace;
    std::optional<StepController> controller;
    /// The method's after_stage, for the initial state.
    std::optional<Routine> after_stage;
  };

  Compiled& compile_for(const State& state) {
    if (!compiled ||
        &compiled->equation.packing().discretization().impl() != &state.discretization().impl() ||
        compiled->equation.packing().fields() != state.fields())
      compiled = std::make_unique<Compiled>(*this, state);
    return *compiled;
  }

  void adopt(State& state) {
    if (compiled->owner.needs_after_stage(state)) {
      const Future next = (*compiled->after_stage)(
          PackedEquation::given(arguments, StateAccess::packed(state), state.time(), 0));
      StateAccess::check_finite(
          state.fields(), next["finite"], state.step(), state.time(),
          "after_stage made it from the state that the run starts with, as a limiter does if "
          "an element's mean breaks a constraint");
      StateAccess::packed(state) = next["state"];
    }
    compiled->owner.adopt(state, arguments);
  }

  Trial try_step(const State& state, Timeline& timeline, RunReport& report) {
    Integrator& integrator = *compiled->integrator;
    if (compiled->controller)
      return compiled->controller->step(state, arguments, integrator, timeline, report);
    if (compiled->pace) return compiled->pace->step(state, arguments, integrator, timeline, report);
    guard_fixed_step(state, timeline);
    return integrator.attempt(state, arguments, timeline.take_fixed(std::get<double>(step_size)), report);
  }

  void guard_fixed_step(const State& state, const Timeline& timeline) {
    const double dt = std::get<double>(step_size);
    compiled->limit.guard(state, std::min(dt, timeline.time_left()), timeline.span(dt));
  }

  /// Builds the kernels, and refuses a step that is unstable from the start, before any observer is called.
  void prepare(State& state, Timeline& timeline, RunReport& report) {
    compiled->integrator->build(state);
    adopt(state);
    if (const auto* dt = std::get_if<double>(&step_size))
      timeline.find_origin(*dt, StateAccess::history(state));
    if (timeline.finished()) return;
    compiled->law_watch.start(state, arguments, has_new_arguments);
    compiled->limit.start(state, std::exchange(has_new_arguments, false));
    compiled->watch.start(state);
    if (compiled->controller) compiled->controller->start(state, arguments, timeline.time_left(), report);
    if (compiled->pace) compiled->pace->start(state, timeline);
    if (std::holds_alternative<double>(step_size)) guard_fixed_step(state, timeline);
  }

  /// A NaN in an earlier step is the likelier cause of a failure, and has the better message.
  void watch_growth(const State& state, StepPipeline& pipeline, double dt, bool is_last) try {
    compiled->law_watch.follow(state, arguments, is_last);
    compiled->watch.watch(state, dt, is_last);
  } catch (const RunError&) {
    pipeline.drain();
    throw;
  }

  /// A step that cannot be launched leaves the state as it was.
  Trial take_step(State& state, Timeline& timeline, StepPipeline& pipeline, RunReport& report) try {
    Trial trial = try_step(state, timeline, report);
    trial.packed.impl().await_buffer();
    // The flags are being read back. Holding their buffer would let timing decide what is allocated.
    trial.finite.impl().buffer.reset();
    StateAccess::advance(state, std::move(trial.packed), timeline.time());
    StateAccess::history(state) = std::move(trial.history);
    return trial;
  } catch (const RunError&) {
    pipeline.drain();  // A NaN in an earlier step is the likelier cause, and has the better message.
    throw;
  }

  RunReport run(State& state, const Until& until, const std::vector<Observer>& observers) {
    const Communicator& ranks = state.discretization().mesh().communicator();
    require_same_plan(ranks, until, observers);
    RunReport report{.kernels_per_step = compile_for(state).integrator->kernels_per_step()};
    Timeline timeline(state.time(), state.step(), until, mapped(observers, &Observer::every));
    StepPipeline pipeline(state, arguments, observers, compiled->after_stage ? kLimiterHint : kNotFiniteHint);
    pipeline.pause([&] { prepare(state, timeline, report); });

    const auto write_output = [&](bool is_start) {
      for (std::size_t i = 0; i < observers.size(); ++i) {
        if (!observers[i].on_output || !(is_start || timeline.is_due(i))) continue;
        pipeline.drain();
        pipeline.pause([&] { run_or_interrupt(ranks, [&] { observers[i].on_output(state); }); });
      }
    };

    const bool may_stop = sum_over_ranks(ranks, std::ranges::any_of(observers, [](const Observer& observer) {
                                           return observer.should_stop != nullptr;
                                         })) > 0;
    keeping_intact(state, [&] {
      pipeline.push(state, 0, std::nullopt, timeline.finished());
      write_output(true);
    });
    for (; !timeline.finished(); ++report.steps) {
      const Trial taken = take_step(state, timeline, pipeline, report);
      keeping_intact(state, [&] {
        report.stopped = may_stop && !timeline.finished() && is_asked_to_stop(ranks, observers);
        if (report.stopped) timeline.stop();
        pipeline.push(state, taken.dt, taken.finite, timeline.finished());
        if (timeline.finished()) pipeline.drain();
        watch_growth(state, pipeline, taken.dt, timeline.finished());
        write_output(false);
      });
    }
    report.seconds = pipeline.seconds();
    return report;
  }

  /// An observer could otherwise take the programs away from under the run.
  void require_idle() const {
    if (is_running)
      throw InputError("Stepper", "an observer has called the stepper that it is watching", kChangeHint);
  }

  Method method;
  Operator rates;
  StepSize step_size;
  Fields arguments;
  std::unique_ptr<Compiled> compiled;
  /// Since the last advance.
  bool has_new_arguments = false;
  bool is_running = false;
};

Stepper::Stepper(Method method, Operator rates, StepSize step_size, Fields arguments) {
  check_step_size(step_size, method);
  impl_ = std::make_shared<Impl>(
      Impl{std::move(method), std::move(rates), std::move(step_size), std::move(arguments)});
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
    report = impl_->run(state, until, observers);
  });
  impl_->is_running = false;
  for (const Observer& observer : observers) attempt(observer.on_end);
  if (failure) std::rethrow_exception(failure);
  return report;
}

void Stepper::set_arguments(const Fields& changed) {
  impl_->require_idle();
  if (!replace_arguments(impl_->arguments, changed, "Stepper")) impl_->compiled.reset();
  if (impl_->compiled) impl_->compiled->dynamics.set_arguments(changed);
  impl_->has_new_arguments = true;
}

StepLimit Stepper::stability_limit(const State& state) {
  impl_->require_idle();
  return impl_->compile_for(state).limit.explain(state);
}

Explanation Stepper::explain(const State& state) {
  Explanation text = impl_->compile_for(state).integrator->main_routine().explain();

  // The program's own inputs are packed, so the types are told as the operator's author knows them.
  const NamedExprs rates = Packing(state).rates_by_field(impl_->rates);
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
