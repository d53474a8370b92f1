#include <opflow/solver/stepping/dynamics.hpp>

#include <algorithm>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr const char* kOtherState = "(other state)";
constexpr const char* kFactor = "(factor)";

/// `rates` with a zero factor for each lift, and for each derivative of a field. That removes the term, and
/// keeps its type. A point source drives its element as boundary data do, and goes with them.
NamedExprs without_transport(NamedExprs rates, const std::vector<std::string>& fields) {
  const NodeTest is_field = is_input_among(fields);
  const std::vector<Expr> rewritten = rewrite_bottom_up(values_of(rates), [&](const Expr& e) {
    const bool drives = e.op() == Op::PointSource && !contains(e, is_field);
    return e.op() == Op::Lift || is_pair_sum(e.op()) || drives ||
                   (is_derivative_op(e.op()) && contains(e, is_field))
               ? 0 * e
               : e;
  });
  for (std::size_t i = 0; i < rates.size(); ++i) rates[i].second = rewritten[i];
  return rates;
}

/// Sums, products and powers have no feature that is narrow beside their operands.
bool may_have_narrow_feature(Function f) {
  using enum Function;
  return takes_steps(f) || f == Min || f == Max || f == Exp || f == Expm1 || f == Cosh || f == Tanh ||
         f == Erf || f == Erfc || f == Atan;
}

}  // namespace

Dynamics::Dynamics(const Scheme& scheme, const Fields& arguments, const PackedEquation& equation,
                   Integrator& integrator)
    : scheme_(scheme),
      arguments_(arguments),
      equation_(equation),
      integrator_(integrator),
      sources_(without_transport(scheme.rates.results(), packing().names())),
      has_switching_source_(applies_in_a_source(takes_steps)),
      has_abrupt_source_(applies_in_a_source(may_have_narrow_feature)) {}

const Jacobian& Dynamics::jacobian(Terms terms) {
  if (jacobians_.contains(terms)) return jacobians_.at(terms);
  NamedExprs rates = terms == Terms::All || terms == Terms::Sources
                         ? packing().rates_by_field(terms == Terms::All ? scheme_.measured_rates() : sources_)
                         : packing().by_field(*method().impl().stiff, "a stiff term",
                                              [](const std::string&) { return Expr(0); });
  if (terms == Terms::ImplicitSources) rates = without_transport(rates, packing().names());
  return jacobians_.try_emplace(terms, packing(), rates, arguments_).first->second;
}

const TimeSignals& Dynamics::signals(const State& state) {
  if (signals_) return *signals_;
  NamedExprs terms = packing().rates_by_field(scheme_.rates);
  if (const std::optional<Operator>& stiff = method().impl().stiff)
    for (const auto& [name, term] : stiff->results())
      terms.emplace_back("implicit " + name, volume_value(term));
  return signals_.emplace(terms, state, arguments_);
}

void Dynamics::set_arguments(const Fields& changed) {
  if (signals_ &&
      std::ranges::any_of(changed, [&](const auto& named) { return signals_->reads(named.first); }))
    signals_.reset();
}

bool Dynamics::has_sources() {
  if (!has_sources_) {
    const Routine rates = equation_.routine(
        {{"rates", packing().apply(packing().rates_by_field(sources_), StepTemplate::start(), t())}});
    has_sources_ = method().impl().stiff || rates.reads(StateAccess::kPacked) || rates.reads("t");
  }
  return *has_sources_;
}

bool Dynamics::applies_in_a_source(bool (*is_meant)(Function)) const {
  const std::vector<Expr> sources = values_of(sources_.results());
  const Dependence on_fields(sources, is_input_among(packing().names()));
  const Dependence on_function(sources, [&](const Expr& e) {
    return e.op() == Op::Pointwise && is_meant(e.attribute().as<Function>()) && on_fields.varies(e);
  });
  return std::ranges::any_of(sources, [&](const Expr& e) { return on_function.varies(e); });
}

Integrator& Dynamics::integrator(const State& state, Terms terms) {
  if (terms == Terms::All && !equation_.is_adaptive()) return integrator_;
  if (!rehearsals_.contains(terms)) {
    const bool is_whole = terms == Terms::All;
    Rehearsal made{{state, is_whole ? scheme_.stepped_rates() : sources_,
                    is_whole ? method().impl().after_stage : std::nullopt, 1.0, arguments_}};
    made.integrator = method().impl().make_integrator(made.equation, state);
    made.integrator->build(state);
    rehearsals_.emplace(terms, std::move(made));
  }
  return *rehearsals_.at(terms).integrator;
}

std::optional<State> Dynamics::after(const State& state, double dt, Terms terms) {
  RunReport unreported;
  std::optional<Trial> trial = try_to_attempt(integrator(state, terms), state, arguments_, dt, unreported);
  if (!trial || !is_finite(*trial)) return std::nullopt;
  return advanced(state, std::move(*trial), state.time() + dt);
}

Field Dynamics::submit_extremes(const State& state) {
  const Expr q = StepTemplate::start();
  if (!extremes_)
    extremes_ = equation_.routine({{"extremes", maximum(stack({q, -q}))}}, {}, Routine::Runs::Seldom);
  return (*extremes_)({{StateAccess::kPacked, StateAccess::packed(state)}})["extremes"];
}

std::vector<double> Dynamics::magnitudes(const State& state) {
  return mapped(ranges_of(submit_extremes(state)), &kernel::Interval::largest_magnitude);
}

Gap Dynamics::compare(const State& a, const State& b) {
  if (!compare_) {
    const Expr q = StepTemplate::start(), both = stack({q, q - input(kOtherState)});
    compare_ = equation_.routine({{"extremes", maximum(stack({both, -both}))}, {"total", sum(abs(both))}},
                                 {{kOtherState, packing().placeholder()}}, Routine::Runs::Seldom);
  }
  const Future found =
      (*compare_)({{StateAccess::kPacked, StateAccess::packed(a)}, {kOtherState, StateAccess::packed(b)}});
  const std::vector<kernel::Interval> ranges = ranges_of(found["extremes"]);
  const std::vector<double> total = found["total"].values();
  Gap gap;
  for (int i = 0, entries = packing().size(); i < entries; ++i) {
    gap.range.push_back(ranges[i]);
    gap.magnitude.push_back(ranges[i].largest_magnitude());
    gap.difference.push_back(ranges[entries + i].largest_magnitude());
    gap.difference_span.push_back(ranges[entries + i].width());
    gap.mean_share.push_back(total[entries + i] == 0 ? 0 : total[entries + i] / total[i]);
  }
  return gap;
}

State Dynamics::displaced(const State& state, const Field& direction, double factor) {
  return displaced(state, direction, std::vector(packing().size(), factor));
}

State Dynamics::displaced(const State& state, const Field& direction, const std::vector<double>& factors) {
  const Field factor = packing().factor(factors);
  if (!displace_)
    displace_ =
        equation_.routine({{"state", StepTemplate::start() + input(kFactor) * input(kOtherState)}},
                          {{kOtherState, packing().placeholder()}, {kFactor, factor}}, Routine::Runs::Seldom);
  State moved = restarted_at(state, state.time());
  StateAccess::packed(moved) = (*displace_)({{StateAccess::kPacked, StateAccess::packed(state)},
                                             {kOtherState, direction},
                                             {kFactor, factor}})["state"];
  return moved;
}

std::vector<kernel::Interval> ranges_of(const Field& extremes) {
  const std::vector<double> values = extremes.values();
  std::vector<kernel::Interval> ranges(values.size() / 2);
  for (std::size_t i = 0; i < ranges.size(); ++i) ranges[i] = {-values[ranges.size() + i], values[i]};
  return ranges;
}

State restarted_at(State state, double time) {
  StateAccess::history(state).clear();
  StateAccess::set_time(state, time);
  return state;
}

}  // namespace opflow
