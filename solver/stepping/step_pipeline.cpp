#include <opflow/solver/stepping/step_pipeline.hpp>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/require_real.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr std::size_t kStepsAhead = 3;

BoundOperator bind_monitors(const NamedExprs& monitors, const State& state, const Fields& arguments) {
  const Types types = StateAccess::check(state, Operator(monitors).results(), arguments);
  require_real(monitors, types, "the monitor");
  for (const auto& [name, e] : monitors) check_monitor(name, e, types.at(e).type);
  BoundOperator bound = StateAccess::bind(state, monitors, arguments);
  bound.impl().specialize(StateAccess::arguments(state, arguments)).prepare(state.discretization());
  return bound;
}

}  // namespace

void check_monitor(const std::string& name, const Expr& monitor, const Type& type) {
  const auto refuse = [&](std::string_view fault, std::string_view fix) {
    throw TypeError(monitor.place(), fmt::format("the monitor '{}' must be one number, but {}", name, fault),
                    fix);
  };
  if (type.domain != Domain::scalar())
    refuse("it varies over the mesh", "reduce it with integral(), norm(), maximum() or minimum()");
  if (type.shape != Shape{})
    refuse("it has several components",
           "give each component a monitor of its own, picking it with [0], [1] and so on");
}

StepPipeline::StepPipeline(const State& state, const Fields& arguments,
                           const std::vector<Observer>& observers, std::string_view hint)
    : dg_(state.discretization()),
      fields_(state.fields()),
      arguments_(arguments),
      observers_(observers),
      hint_(hint),
      monitors_(observers.size()) {
  for (std::size_t i = 0; i < observers.size(); ++i)
    if (observers[i].on_step && !observers[i].monitors.empty())
      monitors_[i] = bind_monitors(observers[i].monitors, state, arguments);
  launches_ = dg_.statistics().kernel_launches;
  compiled_before_ = dg_.impl().runtime->counts().compile_seconds;
  stopwatch_ = {};
}

void StepPipeline::push(const State& state, double dt, std::optional<Field> finite, bool is_last) {
  Pending step{{state.step(), state.time(), dt},
               std::move(finite),
               std::vector<std::optional<Future>>(monitors_.size())};
  for (std::size_t i = 0; i < monitors_.size(); ++i)
    if (monitors_[i] && (!step.finite || is_last || state.step() % observers_[i].monitor_every == 0))
      step.monitors[i] = monitors_[i]->submit(StateAccess::arguments(state, arguments_));
  pending_.push_back(std::move(step));
  // Ranks must all meet a NaN at the same step, whatever their timing.
  const std::size_t ahead = dg_.mesh().communicator().size() > 1 ? 1 : kStepsAhead;
  const auto is_ready = [&](const Field& finite) { return ahead > 1 && Future({{"", finite}}).ready(); };
  while (!pending_.empty() &&
         (pending_.size() > ahead || !pending_.front().finite || is_ready(*pending_.front().finite)))
    retire();
}

void StepPipeline::drain() {
  while (!pending_.empty()) retire();
}

void StepPipeline::pause(const std::function<void()>& action) {
  const double before = elapsed();
  action();
  paused_ += elapsed() - before;
}

double StepPipeline::elapsed() const {
  return stopwatch_.seconds() - (dg_.impl().runtime->counts().compile_seconds - compiled_before_);
}

double StepPipeline::seconds() const { return std::max(elapsed() - paused_, last_retired_); }

void StepPipeline::retire() {
  Pending step = std::move(pending_.front());
  pending_.pop_front();
  if (step.finite) {
    StateAccess::check_finite(fields_, *step.finite, step.record.step, step.record.time, hint_);
    step.record.seconds = seconds() - last_retired_;
    last_retired_ += step.record.seconds;
  }
  Runtime& runtime = *dg_.impl().runtime;
  step.record.launches = runtime.counts().launches - launches_;
  launches_ += step.record.launches;
  step.record.device_bytes = runtime.account().peak_bytes;
  for (std::size_t i = 0; i < observers_.size(); ++i) {
    step.record.monitors.clear();
    if (step.monitors[i])
      for (const auto& [name, e] : observers_[i].monitors)
        step.record.monitors.push_back((*step.monitors[i])[name].value());
    if (observers_[i].on_step)
      run_or_interrupt(dg_.mesh().communicator(), [&] { observers_[i].on_step(step.record); });
  }
}

}  // namespace opflow
