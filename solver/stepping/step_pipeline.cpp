#include <opflow/solver/stepping/step_pipeline.hpp>

#include <utility>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr std::size_t kStepsAhead = 3;

}  // namespace

StepPipeline::StepPipeline(const State& state, const Fields& arguments,
                           const std::vector<Observer>& observers)
    : dg_(state.discretization()),
      fields_(Packing(state).fields()),
      arguments_(arguments),
      observers_(observers),
      monitors_(observers.size()) {
  for (std::size_t i = 0; i < observers.size(); ++i)
    if (observers[i].on_step && !observers[i].monitors.empty())
      monitors_[i].emplace(observers[i].monitors, state, arguments);
  launches_ = dg_.statistics().kernel_launches;
  compiled_before_ = dg_.impl().runtime->counts().compile_seconds;
  stopwatch_ = {};
}

void StepPipeline::push(const State& state, Step step, bool is_last) {
  std::vector<std::optional<Future>> monitors(monitors_.size());
  for (std::size_t i = 0; i < monitors_.size(); ++i)
    if (monitors_[i] && (!step.finite || is_last || state.step() % observers_[i].monitor_every == 0))
      monitors[i] = monitors_[i]->submit(state, arguments_);
  std::vector<std::function<void()>> sequels;
  for (const Observer& observer : observers_)
    if (observer.on_launch) sequels.push_back(observer.on_launch(state, arguments_));
  const StepRecord record{
      .step = state.step(), .time = state.time(), .dt = step.dt, .captured = step.captured};
  pending_.push_back({record, std::move(step), std::move(monitors), std::move(sequels)});
  // Ranks must all meet a NaN at the same step, whatever their timing.
  const std::size_t ahead = dg_.mesh().communicator().size() > 1 ? 1 : kStepsAhead;
  const auto is_ready = [&](const std::optional<Field>& finite) {
    return !finite || (ahead > 1 && Future({{"", *finite}}).ready());
  };
  while (!pending_.empty() && (pending_.size() > ahead || is_ready(pending_.front().step.finite))) retire();
}

void StepPipeline::drain() {
  while (!pending_.empty()) retire();
}

void StepPipeline::confirm() {
  for (const Finished& step : std::exchange(finished_, {})) {
    for (const auto& sequel : step.sequels) run_or_interrupt(dg_.mesh().communicator(), sequel);
    for (std::size_t i = 0; i < observers_.size(); ++i)
      if (observers_[i].on_step)
        run_or_interrupt(dg_.mesh().communicator(), [&] { observers_[i].on_step(step.records[i]); });
  }
}

void StepPipeline::discard() {
  pending_.clear();
  finished_.clear();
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
  auto [record, step, monitors, sequels] = std::move(pending_.front());
  pending_.pop_front();
  if (step.finite) {
    StateAccess::check_finite(fields_, *step.finite, record.step, record.time, step.hint);
    record.seconds = seconds() - last_retired_;
    last_retired_ += record.seconds;
  }
  Runtime& runtime = *dg_.impl().runtime;
  record.launches = runtime.counts().launches - launches_;
  launches_ += record.launches;
  record.device_bytes = runtime.account().peak_bytes;
  std::vector<StepRecord> records(observers_.size(), record);
  for (std::size_t i = 0; i < observers_.size(); ++i)
    if (monitors[i]) {
      records[i].monitors = monitors_[i]->values(*monitors[i]);
      if (!step.finite) records[i].monitor_types = monitors_[i]->types();
    }
  finished_.push_back({std::move(records), std::move(sequels)});
  if (!step.is_tentative) confirm();
}

}  // namespace opflow
