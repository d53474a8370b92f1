#include <opflow/potentials/parametrization.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/inline_function.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/potentials/symbols.hpp>

namespace opflow::potentials {
namespace {

constexpr const char* kParameter = "(parameter)";
/// Parameters go in chunks of one size, so that one program serves for all.
constexpr std::size_t kChunk = 512;

Operator motion_of(const Expr& position, const std::string& place) {
  const std::vector<std::string> inputs = input_names({&position, 1});
  if (inputs != std::vector<std::string>{"t"})
    throw InputError(place, "the position depends on " + (inputs.empty() ? "no input" : quoted_list(inputs)),
                     "write it as a formula of t() alone, such as stack({cos(t()), sin(t())})");
  const Type type = inline_types({{"position", position}}, {{"t", DType::Float64}}).at("position");
  if (type.shape != Shape{2} || type.dtype != DType::Float64)
    throw TypeError(place, "the position is " + to_string(type), "give two coordinates in float64");
  const Expr velocity = tangent(position, t(), 1);
  return Operator(substitute({{"motion", stack({position, velocity, tangent(velocity, t(), 1)})}},
                             {{"t", input(kParameter)}}));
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

}  // namespace

Parametrization::Parametrization(const Curve& curve, int index, const Discretization& host,
                                 const std::vector<Expr>& data)
    : index_(index),
      period_{curve.begin, curve.end},
      place_(fmt::format("curve {} ({})", index, to_string(nearest_place(curve.position)))),
      host_(host),
      motion_(bind(motion_of(curve.position, place_), host)),
      survey_(curve.position) {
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
  std::vector<Motion> all;
  while (all.size() < parameters.size()) {
    const auto given = parameters.subspan(all.size(), std::min(kChunk, parameters.size() - all.size()));
    std::vector<double> chunk(given.begin(), given.end());
    chunk.resize(kChunk, given[0]);
    const Field argument = host_.field(chunk, Domain::points(kParameter, kChunk));
    const std::vector<double> values = motion_({{kParameter, argument}}).at("motion").values();
    for (std::size_t i = 0; i < given.size(); ++i) {
      const auto v = std::span(values).subspan(6 * i, 6);
      if (!std::ranges::all_of(v, [](double entry) { return std::isfinite(entry); }))
        throw InputError(
            place_, fmt::format("the position or one of its derivatives is not finite at t = {:g}", given[i]),
            "give a formula that is smooth for all t");
      all.push_back({{{v[0], v[1]}, {v[2], v[3]}, {v[4], v[5]}}});
    }
  }
  return all;
}

std::vector<Panel> Parametrization::panels(std::span<const Interval> intervals) const {
  std::vector<double> parameters;
  for (const Interval& interval : intervals)
    for (const double s : panel_rule().nodes) {
      const double t = interval.middle() + s * interval.width() / 2;
      parameters.push_back(t - period_.width() * std::floor((t - period_.begin) / period_.width()));
    }
  const std::vector<Motion> at_nodes = motions(parameters);

  std::vector<Panel> made;
  auto motion = at_nodes.begin();
  for (const Interval& interval : intervals) {
    Panel& panel = made.emplace_back(Panel{index_, interval});
    const double scale = interval.width() / 2;
    for (int j = 0; j < kPanelNodes; ++j, ++motion) {
      panel.position[j] = (*motion)[0];
      panel.velocity[j] = (*motion)[1] * scale;
      panel.acceleration[j] = (*motion)[2] * scale * scale;
      panel.size = std::max(panel.size, 2 * std::abs(panel.velocity[j]));
    }
  }
  return made;
}

std::vector<std::vector<double>> Parametrization::data_on(const Panel& panel) const {
  std::vector<std::vector<double>> all;
  for (const InlineFunction& formula : data_) {
    std::vector<double>& values = all.emplace_back();
    for (const double s : panel_rule().nodes) {
      const double t = panel.interval.middle() + s * panel.interval.width() / 2;
      const InlineFunction::Words found = formula.evaluate({{"t", {{.real = t}}}});
      for (const kernel::Word word : found.at("values")) values.push_back(word.real);
    }
  }
  return all;
}

}  // namespace opflow::potentials
