// Adams-Bashforth methods: each field moves by the integral of the polynomial through its latest rates.
// With two rates that is "fastest first": the fast fields see the slow ones extrapolated over the step.
#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/integrator.hpp>

namespace opflow {
namespace {

/// The most that a start with the classical Runge-Kutta method keeps.
constexpr int kHighestOrder = 5;
/// Extrapolating further than this many times the distance between two rates would amplify their errors.
constexpr double kLongestExtrapolation = 4;

/// The integrals over [0, 1] of the Lagrange polynomials on `nodes`.
std::vector<double> integration_weights(const std::vector<double>& nodes) {
  const double offset = std::sqrt(0.15);  // Of Gauss's three points, which are exact to degree 5.
  std::vector<double> weights(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i)
    for (auto [point, term] :
         {std::pair(0.5 - offset, 5.0 / 18), std::pair(0.5, 8.0 / 18), std::pair(0.5 + offset, 5.0 / 18)}) {
      for (std::size_t j = 0; j < nodes.size(); ++j)
        if (j != i) term *= (point - nodes[j]) / (nodes[i] - nodes[j]);
      weights[i] += term;
    }
  return weights;
}

/// For equal steps, newest rate first.
std::vector<double> even_weights(int order) {
  std::vector<double> nodes(order);
  std::iota(nodes.rbegin(), nodes.rend(), 1.0 - order);
  return integration_weights(nodes);
}

/// The region ends where a root of the recurrence is -1. The weights alternate in sign.
double reach_of(int order) {
  double size = 0;
  for (const double weight : even_weights(order)) size += std::abs(weight);
  return 2 / size;
}

/// The size of the largest root of the recurrence for dq/dt = z q, from running it.
double largest_root(const std::vector<double>& weights, std::complex<double> z) {
  constexpr int kSettling = 100, kCounted = 200;
  std::deque<std::complex<double>> values(weights.size());
  values[0] = 1;
  double log_growth = 0;
  for (int step = 0; step < kSettling + kCounted; ++step) {
    values.push_front(values[0] + z * std::inner_product(weights.begin(), weights.end(), values.begin(),
                                                         std::complex<double>()));
    values.pop_back();
    const double size = std::abs(std::ranges::max(values, {}, [](auto value) { return std::abs(value); }));
    if (size == 0) return 0;
    for (auto& value : values) value /= size;
    if (step >= kSettling) log_growth += std::log(size);
  }
  return std::exp(log_growth / kCounted);
}

/// The entries of the packed state whose rates are evaluated together.
struct RateGroup {
  std::string name;
  std::vector<int> entries;
  /// Whether that is in every small step, or only in the first.
  bool is_fast = false;

  std::string rate(std::size_t i) const { return numbered(name + " rate", i); }
  std::string weight(std::size_t i) const { return numbered(name + " weight", i); }
  Expr part_of(const Expr& packed) const {
    return stack(mapped(entries, [&](int entry) { return packed[entry]; }));
  }
};

std::vector<RateGroup> groups_of(const Packing& packing, const std::vector<std::string>& fast_fields,
                                 const Place& place) {
  const std::vector<std::string> names = packing.names();
  for (const std::string& name : fast_fields)
    if (std::ranges::count(names, name) == 0)
      throw InputError(place, fmt::format("there is no field '{}' to be fast", name), suggest(name, names));
  std::vector<RateGroup> groups{{"slow"}, {"fast", {}, true}};
  int entry = 0;
  for (const auto& [name, shape] : packing.fields())
    for (int i = 0; i < shape.size(); ++i)
      groups[std::ranges::count(fast_fields, name) > 0 ? 1 : 0].entries.push_back(entry++);
  std::erase_if(groups, [](const RateGroup& group) { return group.entries.empty(); });
  return groups;
}

/// A group's latest rates, newest first, with their times counted from the start of the present step.
class Samples {
 public:
  /// Takes them out of `history`, and forgets those that lie too close together for steps of `dt`.
  Samples(const RateGroup& group, std::size_t order, Fields& history, double dt)
      : group_(group), order_(order) {
    double newer = 0;
    for (std::size_t i = 0; i + 1 < order; ++i) {
      const auto rate = history.extract(key("rate", i)), time = history.extract(key("time", i));
      if (!rate || !time || samples_.size() < i) continue;
      const double gap = newer - time.mapped().value();
      newer = time.mapped().value();
      if (kLongestExtrapolation * gap >= dt) samples_.push_back({rate.mapped(), newer});
    }
  }

  bool suffice() const { return samples_.size() + 1 >= order_; }

  /// Makes room for the rate at `time`, which the next small step computes.
  void expect(double time) {
    samples_.push_front({0.0, time});
    if (samples_.size() > order_) samples_.pop_back();
    expecting_ = true;
  }

  /// The weights and the known rates for a small step from `time`.
  void give(double time, double dt, Fields& given) const {
    const std::vector<double> weights = integration_weights(
        mapped(samples_, [&](const Sample& sample) { return (sample.time - time) / dt; }));
    for (std::size_t i = 0; i < order_; ++i) given.emplace(group_.weight(i), weights[i]);
    for (std::size_t i = expecting_ ? 1 : 0; i < order_; ++i) given.emplace(group_.rate(i), samples_[i].rate);
  }

  void receive(const Future& results) {
    if (expecting_) samples_.front().rate = results[group_.name];
    expecting_ = false;
  }

  /// For the step that follows one of `dt`.
  void save(Fields& history, double dt) const {
    for (std::size_t i = 0; i < std::min(samples_.size(), order_ - 1); ++i) {
      history.emplace(key("rate", i), samples_[i].rate);
      history.emplace(key("time", i), samples_[i].time - dt);
    }
  }

 private:
  struct Sample {
    Field rate;
    double time;
  };

  std::string key(std::string_view what, std::size_t i) const {
    return fmt::format("{} {} {}", group_.name, what, i);
  }

  const RateGroup& group_;
  std::size_t order_;
  std::deque<Sample> samples_;
  bool expecting_ = false;
};

class AdamsBashforth : public Integrator {
 public:
  AdamsBashforth(const PackedEquation& equation, int order, std::vector<RateGroup> groups, int ratio)
      : order_(order), ratio_(ratio), groups_(std::move(groups)), first_(small_step(equation, true)) {
    if (ratio > 1) later_ = small_step(equation, false);
    if (order > 1) start_up_ = start_up_step(equation);
  }

  void build(const State& /*state*/) override {
    first_.build();
    if (later_) later_->build();
    if (start_up_) start_up_->build();
  }
  const Routine& main_routine() const override { return first_.routine(); }
  int kernels_per_step() const override {
    return main_routine().kernel_count() + (later_ ? (ratio_ - 1) * later_->routine().kernel_count() : 0);
  }

  Trial attempt(const State& state, const Fields& arguments, double dt, RunReport& report) override {
    Trial trial{.packed = StateAccess::packed(state), .history = StateAccess::history(state), .dt = dt};
    const double small = dt / ratio_;
    std::vector<Samples> past = mapped(groups_, [&](const RateGroup& group) {
      return Samples(group, order_, trial.history, group.is_fast ? small : dt);
    });
    const bool starting = !std::ranges::all_of(past, &Samples::suffice);

    for (int i = 0; i < ratio_; ++i) {
      Fields given = PackedEquation::given(arguments, trial.packed, state.time() + i * small, small);
      for (std::size_t g = 0; g < groups_.size(); ++g) {
        if (i == 0 || groups_[g].is_fast) past[g].expect(i * small);
        if (!starting) past[g].give(i * small, small, given);
      }
      const Future next = (starting ? *start_up_
                           : i == 0 ? first_
                                    : *later_)(std::move(given), trial.invocations);
      report.rhs_evaluations += starting ? 4 : 1;
      for (Samples& samples : past) samples.receive(next);
      trial.packed = next["state"];
      trial.finite = next["finite"];
    }
    for (const Samples& samples : past) samples.save(trial.history, dt);
    return trial;
  }

 private:
  /// Rates that no result needs are dead code, so later small steps do not compute the slow ones.
  TapedRoutine small_step(const PackedEquation& equation, bool is_first) const {
    StepTemplate step(equation);
    const Expr rates = step.rate(StepTemplate::start(), 0);
    std::vector<Expr> means(equation.packing().size(), 0);
    NamedExprs evaluated;
    Fields inputs;
    for (const RateGroup& group : groups_) {
      Expr newest = input(group.rate(0));
      if (is_first || group.is_fast)
        newest = evaluated.emplace_back(group.name, stored(group.part_of(rates), group.name)).second;
      Expr mean = 0;
      for (std::size_t i = 0; i < order_; ++i) {
        mean = mean + input(group.weight(i)) * (i == 0 ? newest : input(group.rate(i)));
        inputs.emplace(group.weight(i), 0.0);
        inputs.emplace(group.rate(i), equation.packing().placeholder(group.entries.size()));
      }
      for (int i = 0; i < std::ssize(group.entries); ++i) means[group.entries[i]] = mean[i];
    }
    const Expr end = step.finish_stage(StepTemplate::start() + StepTemplate::dt() * stack(means), 1);
    return step.routine(end, evaluated, inputs);
  }

  TapedRoutine start_up_step(const PackedEquation& equation) const {
    StepTemplate step(equation);
    const Expr end = rk4_step(step);
    NamedExprs evaluated;
    for (const RateGroup& group : groups_)
      evaluated.emplace_back(group.name, group.part_of(step.first_rate()));
    return step.routine(end, evaluated);
  }

  std::size_t order_;
  int ratio_;
  std::vector<RateGroup> groups_;
  TapedRoutine first_;
  std::optional<TapedRoutine> later_;
  std::optional<TapedRoutine> start_up_;
};

}  // namespace

Method adams_bashforth(int order, const std::optional<Multirate>& multirate, const Place& place) {
  const auto require = [&](bool holds, const std::string& cause, const std::string& fix) {
    if (!holds) throw InputError(place, cause, fix);
  };
  const Multirate rates = multirate.value_or(Multirate{{}, 1});
  require(order >= 1 && order <= kHighestOrder,
          fmt::format("there is no Adams-Bashforth method of order {}", order),
          fmt::format("choose 1 to {}", kHighestOrder));
  require(rates.ratio >= 1 && rates.ratio <= Multirate::kMaxRatio,
          fmt::format("the step ratio is {}", rates.ratio),
          fmt::format("give the number of small steps in a large one, from 1 to {}", Multirate::kMaxRatio));
  require(!multirate || !rates.fast.empty(), "a multirate method needs a fast field",
          "name the fields that take the small steps");

  return Method(
      {.name = fmt::format("ab{}", order),
       .order = order,
       .stages = rates.ratio,
       .reach = reach_of(order),
       .growth = [weights = even_weights(order)](std::complex<double> z) { return largest_root(weights, z); },
       .memory = order - 1,
       .is_multirate = rates.ratio > 1,
       .details = fmt::format("{} {}", rates.ratio, quoted_list(rates.fast)),
       .make_integrator =
           [=](const PackedEquation& equation, const State&) {
             return std::make_unique<AdamsBashforth>(
                 equation, order, groups_of(equation.packing(), rates.fast, place), rates.ratio);
           }});
}

}  // namespace opflow
