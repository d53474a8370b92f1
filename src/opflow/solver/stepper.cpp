#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/automatic_step.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/method.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/step_pipeline.hpp>
#include <opflow/solver/timeline.hpp>

namespace opflow {
namespace {

void require_positive(double value, std::string_view what) {
  if (!(value > 0) || !std::isfinite(value))
    throw InputError(
        complaint("Stepper", fmt::format("{} is {}", what, value), "give a positive, finite number"));
}

/// One rate for each field, in the state's order, each expected to have its field's shape.
NamedExprs rates_by_field(const Operator& rates, const State& state) {
  std::vector<std::string> fields;
  for (const auto& field : state.fields()) fields.push_back(field.first);
  for (const auto& [name, e] : rates.results())
    if (std::ranges::count(fields, name) == 0)
      throw InputError(
          complaint(to_string(e.place()),
                    fmt::format("there is a rate for '{}', but the state has no such field", name),
                    suggest(name, fields)));

  NamedExprs ordered;
  for (const std::string& name : fields) {
    const auto rate = std::ranges::find(rates.results(), name, &NamedExprs::value_type::first);
    if (rate == rates.results().end())
      throw InputError(complaint("Stepper", fmt::format("the operator has no rate for the field '{}'", name),
                                 "add a result of that name; 0 keeps the field constant"));
    ordered.emplace_back(name,
                         Expr(Op::Expect, {rate->second, input(name)}, Role::Value, rate->second.place()));
  }
  return ordered;
}

}  // namespace

struct Stepper::Impl {
  /// The step for states of one discretization and one list of fields.
  struct Compiled {
    std::vector<std::pair<std::string, Shape>> fields;
    BoundOperator step;
    /// The caller's, and the method's coefficients.
    Fields arguments;
    std::optional<StepEstimator> estimator;

    Fields arguments_for(const State& state, double dt) const {
      Fields all = StateAccess::arguments(state, arguments);
      all.emplace(StepTemplate::kStepSize, dt);
      return all;
    }
  };

  Compiled& compile_for(const State& state) {
    if (compiled && &compiled->step.impl().dg.impl() == &state.discretization().impl() &&
        compiled->fields == state.fields())
      return *compiled;

    const NamedExprs ordered = rates_by_field(rates, state);
    StateAccess::check(state, ordered, arguments);
    StepTemplate step([&](const Expr& q, const Expr& time) {
      return StateAccess::pack(state, StateAccess::over(state, ordered, q, time));
    });
    const Expr next = method.impl().step(step, StateAccess::packed_input());
    Compiled made{
        state.fields(),
        bind_template({{"state", next}, {"finite", StateAccess::finite_flags(next)}}, state.discretization()),
        step.coefficients()};
    made.arguments.insert(arguments.begin(), arguments.end());
    if (const auto* automatic = std::get_if<AutomaticStep>(&step_size))
      made.estimator.emplace(*automatic, method, rates, state, arguments);
    return compiled.emplace(std::move(made));
  }

  double next_step_size(const State& state, Timeline& timeline, StepPipeline& pipeline) {
    if (!compiled->estimator) return timeline.take_fixed(std::get<double>(step_size));
    const double dt = (*compiled->estimator)(state);
    if (std::isfinite(dt) && state.time() + dt > state.time()) return timeline.take_automatic(dt);
    pipeline.drain();  // A NaN in a field is the likelier cause, and has the better message.
    throw RunError(complaint(
        fmt::format("step {}, t = {:g}", state.step(), state.time()),
        fmt::format("no step size follows from a wave speed that is {}", std::isinf(dt)   ? "zero everywhere"
                                                                         : std::isnan(dt) ? "NaN"
                                                                                          : "so large"),
        std::isinf(dt) ? "give a fixed step"
                       : "lower cfl, and check the state for values such as a negative pressure"));
  }

  RunReport run(State& state, const Until& until, const std::vector<Observer>& observers) {
    Specialization& program = compile_for(state).step.impl().specialize(compiled->arguments_for(state, 0));
    std::vector<std::optional<double>> intervals;
    intervals.reserve(observers.size());
    for (const Observer& observer : observers)
      intervals.push_back(observer.on_output ? observer.every : std::nullopt);
    Timeline timeline(state.time(), state.step(), until, intervals);
    StepPipeline pipeline(state, arguments, observers);
    pipeline.pause([&] {
      program.prepare(state.discretization());
      if (compiled->estimator) (*compiled->estimator)(state);
    });

    const auto write_output = [&](bool is_start) {
      for (std::size_t i = 0; i < observers.size(); ++i) {
        if (!observers[i].on_output || !(is_start || timeline.is_due(i))) continue;
        pipeline.drain();
        pipeline.pause([&] { observers[i].on_output(state); });
      }
    };

    RunReport report{.kernels_per_step = program.kernel_count()};
    pipeline.push(state, 0, std::nullopt, timeline.finished());
    write_output(true);
    for (; !timeline.finished(); ++report.steps) {
      const double dt = next_step_size(state, timeline, pipeline);
      const Future next = program.submit(state.discretization(), compiled->arguments_for(state, dt));
      next["state"].impl().await_buffer();  // A step that cannot be launched leaves the state as it was.
      // The flags are being read back. Holding their buffer would let timing decide what is allocated.
      next["finite"].impl().buffer.reset();
      StateAccess::advance(state, next["state"], timeline.time());
      report.stopped = !timeline.finished() && std::ranges::any_of(observers, [](const Observer& observer) {
        return observer.should_stop && observer.should_stop();
      });
      if (report.stopped) timeline.stop();
      pipeline.push(state, dt, next["finite"], timeline.finished());
      write_output(false);
    }
    pipeline.drain();
    report.rhs_evaluations = report.steps * method.stages();
    report.seconds = pipeline.seconds();
    return report;
  }

  Method method;
  Operator rates;
  StepSize step_size;
  Fields arguments;
  std::optional<Compiled> compiled;
};

Stepper::Stepper(Method method, Operator rates, StepSize step_size, Fields arguments) {
  const auto* automatic = std::get_if<AutomaticStep>(&step_size);
  automatic ? require_positive(automatic->cfl, "cfl")
            : require_positive(std::get<double>(step_size), "the step size");
  impl_ = std::make_shared<Impl>(
      Impl{std::move(method), std::move(rates), std::move(step_size), std::move(arguments)});
}

RunReport Stepper::advance(State& state, Until until, const std::vector<Observer>& observers) {
  if (const auto* end = std::get_if<double>(&until); end && std::isnan(*end))
    throw InputError(complaint("Stepper", "the end time is NaN", "give a time, or Steps{count}"));
  for (const Observer& observer : observers) {
    require_positive(observer.every.value_or(1), "an output interval");
    require_positive(observer.monitor_every, "monitor_every");
  }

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
  attempt([&] { report = impl_->run(state, until, observers); });
  for (const Observer& observer : observers) attempt(observer.on_end);
  if (failure) std::rethrow_exception(failure);
  return report;
}

Explanation Stepper::explain(const State& state) {
  const Impl::Compiled& compiled = impl_->compile_for(state);
  Explanation text = compiled.step.explain(compiled.arguments_for(state, 0));

  // The program's own inputs are packed, so the types are told as the operator's author knows them.
  const NamedExprs rates = rates_by_field(impl_->rates, state);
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
