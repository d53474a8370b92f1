#include <opflow/solver/time_averages.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/fingerprint.hpp>
#include <opflow/solver/noise.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/routine.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr const char* kLastSample = "last sample";
constexpr const char* kLastWeight = "last weight";
constexpr const char* kNewWeight = "new weight";

void check_settings(const Averaging& averaging, const State& state) {
  if (averaging.every < 1)
    throw InputError("Averaging", fmt::format("every is {}", averaging.every),
                     "give the number of steps between two samples, 1 or more");
  if (!std::isfinite(averaging.start.value_or(0)))
    throw InputError("Averaging", fmt::format("the start is {}", *averaging.start), "give a finite time");
  for (const auto& [name, e] : averaging.fields)
    if (std::ranges::count(Packing(state).names(), mean_name(name)) > 0)
      throw InputError(e.place(),
                       fmt::format("this average would be '{}', which is a field", mean_name(name)),
                       "rename one of them");
}

/// The shares of the last sample and of a new one at `time` in the mean up to then. The value is linear
/// between the two, and the start may lie there.
std::pair<double, double> weights(const RunningMean& running, double time) {
  if (std::isnan(running.to)) return {0, 1};
  if (time <= std::max(running.from, running.to)) return {0, 0};
  const double begin = std::max(running.from, running.to), share = (time - begin) / (time - running.from);
  const double left_out = (begin - running.to) / (time - running.to);
  return {share * (1 - left_out) / 2, share * (1 + left_out) / 2};
}

/// The inputs of an update at `time`, other than the means.
Fields update_inputs(const std::vector<RunningMean>& means, double time) {
  Fields inputs;
  for (std::size_t i = 0; i < means.size(); ++i) {
    const auto [of_last, of_new] = weights(means[i], time);
    inputs.insert({{numbered(kLastSample, i), means[i].last_sample},
                   {numbered(kLastWeight, i), of_last},
                   {numbered(kNewWeight, i), of_new}});
  }
  return inputs;
}

}  // namespace

std::string mean_name(const std::string& name) { return "mean_" + name; }

Type mean_type(const Expr& value, const Type& type, DType precision) {
  using enum Domain::Kind;
  const Domain::Kind kind = type.domain->kind;
  if (kind != Scalar && kind != Element && kind != Volume)
    throw TypeError(nearest_place(value),
                    fmt::format("'{}' is on {}, but an average is kept on the volume, or as a number",
                                abbreviate(value), to_string(*type.domain)),
                    "average what it is made of, such as the stress, and apply n to that mean in the output; "
                    "or average its integral");
  return {is_complex(*type.dtype) ? complex_of(precision) : precision,
          kind == Scalar ? Domain::scalar() : Domain::volume(), *type.shape};
}

std::shared_ptr<const TimeAverages> TimeAverages::of(State state, const Averaging& averaging,
                                                     const Fields& arguments) {
  check_settings(averaging, state);
  const Discretization& dg = state.discretization();
  const std::shared_ptr<const TimeAverages> earlier = std::move(StateAccess::averages(state));
  const Types types = StateAccess::check(state, Operator(averaging.fields).results(), arguments);

  const auto fresh = std::make_shared<TimeAverages>(std::vector<RunningMean>());
  NamedExprs updates;
  for (std::size_t i = 0; i < averaging.fields.size(); ++i) {
    const auto& [name, e] = averaging.fields[i];
    const Type &own = types.at(e).type, type = mean_type(e, own, dg.precision());
    const Field zero = zero_field(dg, type);
    const double mark = fingerprint(fmt::format("{} from {}", to_string(e), averaging.start.value_or(NAN)));
    fresh->means_.push_back({mean_name(name), zero, zero, mark, NAN, NAN});

    const Expr number = cast(e, *type.dtype),
               at_nodes = own.domain->quadrature != 0 ? project(number) : number;
    const Expr sample = type.domain == Domain::scalar() ? number : volume_value(at_nodes);
    const Expr mean = input(mean_name(name));
    // As a correction to the mean, a constant keeps all its digits.
    updates.emplace_back(mean_name(name),
                         mean + (input(numbered(kLastWeight, i)) * (input(numbered(kLastSample, i)) - mean) +
                                 input(numbered(kNewWeight, i)) * (sample - mean)));
    updates.emplace_back(numbered(kLastSample, i), sample);
  }

  StateAccess::averages(state) = fresh;
  const Fields given = merged(arguments, update_inputs(fresh->means_, state.time()));
  const BoundOperator update = StateAccess::bind(state, updates, given);
  update.impl().specialize(StateAccess::arguments(state, given));  // Some mistakes show only in the compiler.
  fresh->plan_ = std::make_shared<const Plan>(Plan{averaging.start, averaging.every, arguments, update});
  return fresh->continuing(earlier.get(), dg);
}

std::shared_ptr<const TimeAverages> TimeAverages::continuing(const TimeAverages* earlier,
                                                             const Discretization& dg) const {
  const auto joined = std::make_shared<TimeAverages>(*this);
  for (RunningMean& running : joined->means_) {
    const auto is_same = [&](const RunningMean& other) {
      return other.name == running.name && other.mark == running.mark &&
             other.mean.type() == running.mean.type();
    };
    if (earlier && std::ranges::any_of(earlier->means_, is_same)) {
      running = *std::ranges::find_if(earlier->means_, is_same);
    } else if (!std::isnan(running.to)) {
      running.mean = running.last_sample = zero_field(dg, running.mean.type());
      running.from = running.to = NAN;
    }
  }
  return joined;
}

std::shared_ptr<const TimeAverages> TimeAverages::sampled(const State& state, const Fields& arguments) const {
  const double time = state.time();
  const Future next = plan_->update.submit(StateAccess::arguments(
      state, merged(merged(plan_->arguments, arguments), update_inputs(means_, time))));
  const auto later = std::make_shared<TimeAverages>(*this);
  for (std::size_t i = 0; i < means_.size(); ++i) {
    RunningMean& running = later->means_[i];
    running.mean = next[running.name];
    running.last_sample = next[numbered(kLastSample, i)];
    if (!std::isnan(std::exchange(running.to, time))) continue;
    running.from = std::max(time, plan_->start.value_or(time));
    if (plan_->start && time > *plan_->start && state.discretization().mesh().communicator().rank() == 0)
      log_warning(
          fmt::format("the average '{}'", running.name),
          fmt::format("it starts at t = {:g}, and not at {:g}, since the run kept no such average before",
                      time, *plan_->start));
  }
  return later;
}

void TimeAverages::advance(State& state, Field packed, double time, const Fields& arguments) {
  std::shared_ptr<const TimeAverages>& kept = StateAccess::averages(state);
  if (kept && !kept->plan_) kept.reset();  // They would miss this step.
  const bool has_begun = kept && time > kept->plan_->start.value_or(-HUGE_VAL);
  const auto lacks_sample = [](const RunningMean& running) { return std::isnan(running.to); };
  if (has_begun && std::ranges::any_of(kept->means_, lacks_sample)) kept = kept->sampled(state, arguments);
  StateAccess::advance(state, std::move(packed), time);
  // The end of a run takes no sample of its own, so that a restart changes no bit.
  if (has_begun && state.step() % kept->plan_->every == 0) kept = kept->sampled(state, arguments);
}

}  // namespace opflow
