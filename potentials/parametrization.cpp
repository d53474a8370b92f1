#include <opflow/potentials/parametrization.hpp>

#include <algorithm>
#include <deque>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/core/kernel/interval.hpp>
#include <opflow/potentials/symbols.hpp>

namespace opflow::potentials {
namespace {

/// In panel sizes, along the panel's own coordinate. Below it, a bump that no node sees is 1e-7 high at most.
constexpr double kLargestFourthDerivative = 100;
/// For each panel. Bounds that never tighten then end in an even sampling.
constexpr int kMostSamples = 1024;

/// The reals of a formula of t: all its entries for each parameter.
std::vector<double> values_at(const InlineFunction& formula, std::span<const double> parameters) {
  const std::vector<kernel::Word> times =
      mapped(parameters, [](double t) { return kernel::Word{.real = t}; });
  return mapped(formula.evaluate({{"t", times}}, times.size()).at("values"), &kernel::Word::real);
}

Nodal<double> nodes_in(const Interval& interval) {
  Nodal<double> parameters;
  for (int j = 0; j < kPanelNodes; ++j)
    parameters[j] = interval.middle() + panel_rule().nodes[j] * interval.width() / 2;
  return parameters;
}

InlineFunction motion_of(const Expr& position, const std::string& place) {
  const std::vector<std::string> inputs = input_names({&position, 1});
  if (inputs != std::vector<std::string>{"t"})
    throw InputError(place, "the position depends on " + (inputs.empty() ? "no input" : quoted_list(inputs)),
                     "write it as a formula of t() alone, such as stack({cos(t()), sin(t())})");
  const Type type = inline_types({{"position", position}}, {{"t", DType::Float64}}).at("position");
  if (type.shape != Shape{2} || type.dtype != DType::Float64)
    throw TypeError(place, "the position is " + to_string(type), "give two coordinates in float64");
  const Expr velocity = tangent(position, t(), 1);
  return {{{"values", stack({position, velocity, tangent(velocity, t(), 1)})}}, {{"t", DType::Float64}}};
}

/// As a function of t. The normal may point inward, which makes nothing smoother or rougher.
InlineFunction along_curve(const Expr& formula, const Expr& position, int index) {
  const auto refuse = [&](const std::string& what) {
    return InputError(nearest_place(formula), "the geometry's data depend on " + what,
                      "write them with numbers, position(), curve_tangent(), curve_normal(), "
                      "curvature() and curve_index()");
  };
  if (const std::vector<std::string> inputs = input_names({&formula, 1}); !inputs.empty())
    throw refuse(quoted_list(inputs));
  const Expr velocity = tangent(position, t(), 1), speed = length(velocity), direction = velocity / speed;
  const std::map<Quantity, Expr> quantities{
      {Quantity::Position, position},
      {Quantity::Tangent, direction},
      {Quantity::Normal, stack({direction[1], -direction[0]})},
      {Quantity::Curvature, cross(direction, tangent(velocity, t(), 1) / speed) / speed},
      {Quantity::CurveIndex, cast(index, DType::Int32)}};
  const Expr along = rewrite_bottom_up({&formula, 1}, [&](const Expr& e) {
    if (!find_symbol<Symbol>(e)) return e;
    const auto* known = find_symbol<QuantitySymbol>(e);
    if (!known || !known->targets.empty() || !quantities.contains(known->quantity))
      throw refuse(fmt::format("'{}'", find_symbol<Symbol>(e)->name));
    return quantities.at(known->quantity);
  })[0];
  return {{{"values", along * cast(1, DType::Float64)}}, {{"t", DType::Float64}}};
}

Expr derivatives_of(const Expr& position) {
  const auto rate = [](const Expr& e) { return tangent(e, t(), 1); };
  return stack({position, rate(position), rate(rate(rate(rate(position))))});
}

struct Enclosure {
  /// Two coordinates for each derivative.
  std::vector<kernel::Interval> bounds;
  /// Whether a condition or a rounding may change, which derivatives do not show.
  bool may_step = false;

  Planar point(int derivative) const {
    return {bounds[2 * derivative].lower, bounds[2 * derivative + 1].lower};
  }
};

Enclosure enclose(const kernel::Kernel& formula, const Interval& parameters) {
  const kernel::Graph& graph = formula.graph;
  std::vector<kernel::Interval> found(graph.size());
  Enclosure enclosure;
  for (const kernel::Id id : graph.cone(formula.roots())) {
    const kernel::Value& value = graph[id];
    if (value.kind == kernel::Kind::Array) continue;
    found[id] = value.kind == kernel::Kind::Part ? kernel::Interval{parameters.begin, parameters.end}
                                                 : kernel::bounds(value, found);
    enclosure.may_step |= kernel::takes_steps(value) && !value.is(Function::Modulo) && !found[id].is_point();
  }
  for (const kernel::Id id : formula.outputs[0].values) enclosure.bounds.push_back(found[id]);
  return enclosure;
}

}  // namespace

Parametrization::Parametrization(const Curve& curve, int index, const std::vector<Expr>& data)
    : index_(index),
      period_{curve.begin, curve.end},
      place_(fmt::format("curve {} ({})", index, to_string(nearest_place(curve.position)))),
      motion_(motion_of(curve.position, place_)),
      derivatives_({{"derivatives", derivatives_of(curve.position)}}, {{"t", DType::Float64}}) {
  if (!(period_.width() > 0 && std::isfinite(period_.width())))
    throw InputError(place_, fmt::format("t runs from {} to {}", curve.begin, curve.end),
                     "give a finite range that rises");
  check_closed();
  for (const Expr& formula : data) data_.push_back(along_curve(formula, curve.position, index));
}

void Parametrization::check_closed() const {
  const std::vector<Motion> ends = motions(std::array{period_.begin, period_.end});
  const double gap = std::abs(ends[1][0] - ends[0][0]);
  if (gap > 1e-12 * (std::abs(ends[0][0]) + std::abs(ends[0][1]) * period_.width()))
    throw InputError(place_,
                     fmt::format("the curve is not closed: its ends, at t = {} and {}, are {:.3g} apart",
                                 period_.begin, period_.end, gap),
                     "set begin and end to one period of the formula");
}

std::vector<Parametrization::Motion> Parametrization::motions(std::span<const double> parameters) const {
  const std::vector<double> values = values_at(motion_, parameters);
  std::vector<Motion> all;
  for (const double t : parameters) {
    const auto v = std::span(values).subspan(6 * all.size(), 6);
    if (!std::ranges::all_of(v, [](double entry) { return std::isfinite(entry); }))
      throw InputError(place_,
                       fmt::format("the position or one of its derivatives is not finite at t = {:g}", t),
                       "give a formula that is smooth for all t");
    all.push_back({{{v[0], v[1]}, {v[2], v[3]}, {v[4], v[5]}}});
  }
  return all;
}

std::vector<Panel> Parametrization::panels(std::span<const Interval> intervals) const {
  std::vector<Panel> made;
  for (const Interval& interval : intervals) {
    Nodal<double> parameters = nodes_in(interval);
    for (double& t : parameters) t -= period_.width() * std::floor((t - period_.begin) / period_.width());
    const std::vector<Motion> motion = motions(parameters);
    Panel& panel = made.emplace_back(Panel{index_, interval});
    const double scale = interval.width() / 2;
    for (int j = 0; j < kPanelNodes; ++j) {
      panel.position[j] = motion[j][0];
      panel.velocity[j] = motion[j][1] * scale;
      panel.acceleration[j] = motion[j][2] * scale * scale;
      panel.size = std::max(panel.size, 2 * std::abs(panel.velocity[j]));
    }
  }
  return made;
}

// Interval bounds show where the formula could hide a bump between the nodes, however narrow, and only there
// is it sampled.
bool Parametrization::has_bump(const Panel& panel, double tolerance) const {
  const double scale = panel.interval.width() / 2,
               allowed = 100 * (tolerance * panel.size + panel.round_off());
  const auto is_plain = [&](const Interval& part) {
    const Enclosure over = enclose(derivatives_.lowered(), part);
    const double fourth = std::max(over.bounds[4].largest_magnitude(), over.bounds[5].largest_magnitude());
    return !over.may_step && fourth * scale * scale * scale * scale <= kLargestFourthDerivative * panel.size;
  };
  const auto strays_at = [&](double t) {
    const Enclosure exact = enclose(derivatives_.lowered(), {t, t});
    const Nodal<double> weights = interpolation((t - panel.interval.middle()) / scale);
    const auto misses = [&](const Nodal<Planar>& values, Planar value) {
      return std::abs(std::inner_product(weights.begin(), weights.end(), values.begin(), -value)) > allowed;
    };
    return misses(panel.position, exact.point(0)) || misses(panel.velocity, exact.point(1) * scale);
  };
  std::deque open{panel.interval};
  for (int samples = 0; !open.empty() && samples < kMostSamples; open.pop_front()) {
    const Interval part = open.front();
    const double middle = part.middle();
    if (part.width() < 1e-14 * std::max(std::abs(middle), scale) || is_plain(part)) continue;
    if (strays_at(middle)) return true;
    ++samples;
    open.insert(open.end(), {{part.begin, middle}, {middle, part.end}});
  }
  return false;
}

std::vector<std::vector<double>> Parametrization::data_on(const Panel& panel) const {
  return mapped(data_,
                [&](const InlineFunction& formula) { return values_at(formula, nodes_in(panel.interval)); });
}

}  // namespace opflow::potentials
