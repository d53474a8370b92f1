#include <opflow/solver/gradient/objective_terms.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/sampling.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/time_stencil.hpp>

namespace opflow {
namespace {

constexpr const char* kAtEnd = "(at end)";
constexpr const char* kRunning = "(running)";
/// Relative. An observation may lie so far beyond an end of the run, as a time in float32 does.
constexpr double kTimeRounding = 1e-6;

Type type_in(const State& like, const Expr& e, const Fields& arguments) {
  return StateAccess::check(like, {{"", e}}, arguments).at(e).type;
}

void require_real_scalar(const Expr& term, const Type& type) {
  if (type.domain != Domain::scalar() || type.shape != Shape{} || is_complex(*type.dtype))
    throw TypeError(
        nearest_place(term),
        fmt::format("an objective is one real number, but '{}' is {}", abbreviate(term), to_string(type)),
        "reduce it with integral(), probe() or norm(), and take one entry or real() of that");
}

void check_observations(const Observations& receivers, int size) {
  const Place place = nearest_place(receivers.record);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (receivers.times.empty() || !std::ranges::all_of(receivers.times, is_finite) ||
      !std::ranges::all_of(receivers.observed, is_finite))
    throw InputError(place, "the observations have no time, or have a NaN or an infinity",
                     "give finite times and values");
  if (!receivers.observed.empty() && receivers.observed.size() != receivers.times.size() * size)
    throw InputError(place,
                     fmt::format("there are {} observed values, for {} times with {} values each",
                                 receivers.observed.size(), receivers.times.size(), size),
                     "give them by time, then by point, and then by entry");
}

/// What a sampler gives, as an expression that has an adjoint.
Expr probes_of(const Observations& receivers, const Type& type, int dimension) {
  const std::vector<Expr> entries =
      real_entries(1.0 * volume_value(receivers.record), *type.shape, is_complex(*type.dtype));
  std::vector<Expr> probes;
  for (const Point& point : receivers.stations.points) {
    const Expr at = stack({point.begin(), point.begin() + dimension});
    for (const Expr& entry : entries) probes.push_back(probe(entry, at));
  }
  return stack(std::move(probes));
}

TimeStencil stencil_at(double time, const Observations& receivers, const std::vector<double>& times) {
  if (std::abs(time - std::clamp(time, times.front(), times.back())) > kTimeRounding * std::abs(times.back()))
    throw InputError(nearest_place(receivers.record),
                     fmt::format("there is an observation at t = {:g}, but the run goes from {:g} to {:g}",
                                 time, times.front(), times.back()),
                     "run for longer, or leave out that time");
  return TimeStencil::in_run(time, times);
}

Fields at_state(const Fields& arguments, const Field& state, double time) {
  return merged(arguments, {{StateAccess::kPacked, state}, {"t", time}});
}

}  // namespace

ObjectiveTerms::ObjectiveTerms(Objective objective, const State& like, const Fields& arguments,
                               std::vector<std::string> controls)
    : objective_(std::move(objective)), packing_(like) {
  const Discretization& dg = like.discretization();
  const Fields declared = at_state(arguments, packing_.placeholder(), 0);
  const auto packed = [&](const NamedExprs& named) {
    return packing_.over(named, StateAccess::packed_input(), t());
  };
  NamedExprs results;
  const auto compile = [&](const char* name, const Expr& term) {
    require_real_scalar(term, type_in(like, term, arguments));
    results.emplace_back(name, cast(term, dg.precision()));
    return Routine(packed({results.back()}), dg, declared);
  };
  if (objective_.at_end) at_end_ = compile(kAtEnd, *objective_.at_end);
  if (objective_.running) running_ = compile(kRunning, *objective_.running);
  for (const Observations& receivers : objective_.receivers) {
    const BoundOperator sampler = bind_sampler(like, receivers.record, receivers.stations, arguments);
    const Type type = type_in(like, receivers.record, arguments);
    const int size =
        static_cast<int>(receivers.stations.points.size()) * type.shape->size() * parts_of(*type.dtype);
    check_observations(receivers, size);
    results.emplace_back(numbered("samples", groups_.size()),
                         probes_of(receivers, type, dg.mesh().dimension()));
    groups_.push_back({sampler, size});
  }
  for (const std::string& field : packing_.names()) results.emplace_back(field, input(field));
  controls.emplace_back(StateAccess::kPacked);
  pullback_.emplace(packed(results), dg, declared, controls);
}

Trajectory::Visit ObjectiveTerms::collect(Series& series, const Fields& arguments) const {
  series = {.samples = std::vector<std::vector<std::vector<double>>>(groups_.size())};
  return [this, &series, &arguments](const Field& state, double time) -> std::function<void()> {
    series.end = state;
    const Fields given = at_state(arguments, state, time);
    const Field running = running_ ? (*running_)(given)[kRunning] : Field(0.0);
    return [&series, time, running, samples = mapped(groups_, [&](const Group& group) {
                                      return Field(group.sampler.submit(given)[kSamples]);
                                    })] {
      series.times.push_back(time);
      series.running.push_back(running.value());
      for (std::size_t g = 0; g < samples.size(); ++g) series.samples[g].push_back(samples[g].values());
    };
  };
}

ObjectiveTerms::Value ObjectiveTerms::evaluate(const Series& series, const Fields& arguments) const {
  Value value;
  const auto add = [&](double term) {
    value.objective += term;
    value.magnitude += std::abs(term);
  };
  if (at_end_) add((*at_end_)(at_state(arguments, series.end, series.times.back()))[kAtEnd].value());
  if (running_)
    for (std::size_t n = 0; const double weight : integration_weights_in_run(series.times))
      add(weight * series.running[n++]);
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    const Observations& receivers = objective_.receivers[g];
    const std::size_t size = groups_[g].size;
    std::vector<double>& recorded = value.recorded.emplace_back(receivers.times.size() * size);
    for (std::size_t row = 0; row < receivers.times.size(); ++row) {
      const TimeStencil stencil = stencil_at(receivers.times[row], receivers, series.times);
      for (std::size_t k = 0; k < stencil.steps.size(); ++k)
        for (std::size_t i = 0; i < size; ++i)
          recorded[row * size + i] += stencil.weights[k] * series.samples[g][stencil.steps[k]][i];
    }
    for (std::size_t i = 0; i < receivers.observed.size(); ++i)
      add(std::pow(recorded[i] - receivers.observed[i], 2) / 2);
  }
  return value;
}

std::vector<std::vector<double>> ObjectiveTerms::cotangents_of_samples(std::size_t group,
                                                                       const Series& series,
                                                                       const Value& value,
                                                                       const Cotangents& cotangents) const {
  const Observations& receivers = objective_.receivers[group];
  std::vector<std::vector<double>> by_state(series.times.size());
  std::vector<double> weights =
      cotangents.recorded.empty() ? std::vector<double>() : cotangents.recorded[group];
  if (weights.empty() && receivers.observed.empty()) return by_state;
  weights.resize(value.recorded[group].size());
  for (std::size_t i = 0; i < receivers.observed.size(); ++i)
    weights[i] += cotangents.objective * (value.recorded[group][i] - receivers.observed[i]);

  const std::size_t size = groups_[group].size;
  for (std::size_t row = 0; row < receivers.times.size(); ++row) {
    const TimeStencil stencil = TimeStencil::in_run(receivers.times[row], series.times);
    for (std::size_t k = 0; k < stencil.steps.size(); ++k) {
      std::vector<double>& sum = by_state[stencil.steps[k]];
      sum.resize(size);
      for (std::size_t i = 0; i < size; ++i) sum[i] += stencil.weights[k] * weights[row * size + i];
    }
  }
  return by_state;
}

void ObjectiveTerms::warn_if_unresolved(const Series& series) {
  if (!objective_.running || has_warned_) return;
  double magnitude = 0;
  const auto integral_by = [&](std::size_t stride) {
    std::vector<std::size_t> steps;
    for (std::size_t n = 0; n + 1 < series.times.size(); n += stride) steps.push_back(n);
    steps.push_back(series.times.size() - 1);
    const std::vector<double> weights =
        integration_weights_in_run(mapped(steps, [&](std::size_t n) { return series.times[n]; }));
    double sum = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      sum += weights[i] * series.running[steps[i]];
      if (stride == 1) magnitude += std::abs(weights[i] * series.running[steps[i]]);
    }
    return sum;
  };
  const double change = std::abs(integral_by(1) - integral_by(2));
  has_warned_ = change > 0.03 * magnitude;
  if (has_warned_ && packing_.discretization().mesh().communicator().rank() == 0)
    log_warning(nearest_place(*objective_.running),
                "this changes too fast for the steps, so its integral over time is inaccurate",
                "give a shorter step");
}

void ObjectiveTerms::check(const Cotangents& cotangents, const Value& value) const {
  const Fields like = packing_.placeholders();
  for (const auto& [name, weight] : cotangents.fields) {
    if (!like.contains(name))
      throw InputError("Cotangents", fmt::format("there is no field '{}'", name),
                       suggest(name, packing_.names()));
    if (weight.type() != like.at(name).type())
      throw TypeError("Cotangents",
                      fmt::format("the field '{}' is {}, but its weight is {}", name,
                                  to_string(like.at(name).type()), to_string(weight.type())),
                      "give it the field's type");
  }
  const auto fits = [](const std::vector<double>& weights, const std::vector<double>& recorded) {
    return weights.empty() || weights.size() == recorded.size();
  };
  if (!cotangents.recorded.empty() && !std::ranges::equal(cotangents.recorded, value.recorded, fits))
    throw InputError("Cotangents", "the weights of the receivers do not match what they have recorded",
                     "give a list for each group, with a weight for each value or with none");
}

Tape::Seed ObjectiveTerms::seed(const Series& series, const Value& value, const Cotangents& cotangents,
                                const Fields& arguments, Fields& sums) {
  check(cotangents, value);
  std::vector<std::vector<std::vector<double>>> of_samples;
  of_samples.reserve(groups_.size());
  for (std::size_t g = 0; g < groups_.size(); ++g)
    of_samples.push_back(cotangents_of_samples(g, series, value, cotangents));
  return [&, of_samples = std::move(of_samples),
          of_running = running_ ? integration_weights_in_run(series.times) : std::vector<double>()](
             std::int64_t step, const Field& state, std::optional<Field>& cotangent) {
    const bool is_last = step + 1 == std::ssize(series.times);
    Fields weights = is_last ? cotangents.fields : Fields();
    if (at_end_ && is_last && cotangents.objective != 0) weights.emplace(kAtEnd, cotangents.objective);
    if (running_ && cotangents.objective != 0)
      weights.emplace(kRunning, cotangents.objective * of_running[step]);
    for (std::size_t g = 0; g < groups_.size(); ++g)
      if (const std::vector<double>& row = of_samples[g][step]; !row.empty())
        weights.emplace(numbered("samples", g),
                        packing_.discretization().field(row, Type(Domain::scalar(), Shape{groups_[g].size})));
    if (weights.empty()) return;

    if (cotangent) sums.emplace(StateAccess::kPacked, *std::exchange(cotangent, std::nullopt));
    (*pullback_)(at_state(arguments, state, series.times[step]), weights, sums);
    if (const auto sum = sums.extract(StateAccess::kPacked)) cotangent = sum.mapped();
  };
}

}  // namespace opflow
