#include <opflow/potentials/survey.hpp>

#include <deque>
#include <numeric>

#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/core/kernel/interval.hpp>

namespace opflow::potentials {
namespace {

/// In panel sizes, along the panel's own coordinate. Below it, a bump that no node sees is 1e-7 high at most.
constexpr double kLargestFourthDerivative = 100;
/// For each panel. Bounds that never tighten then end in an even sampling.
constexpr int kMostSamples = 1024;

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

Survey::Survey(const Expr& position)
    : derivatives_({{"derivatives", derivatives_of(position)}}, {{"t", DType::Float64}}) {}

bool Survey::finds_bump(const Panel& panel, double tolerance) const {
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

}  // namespace opflow::potentials
