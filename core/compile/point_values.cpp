#include <opflow/core/compile/point_values.hpp>

#include <fmt/ranges.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

PointValues::Located& PointValues::locate(const Expr& e, std::string_view what,
                                          const std::vector<double>& point) {
  const bool is_finite = std::ranges::all_of(point, [](double entry) { return std::isfinite(entry); });
  if (is_finite && points_.contains(point)) return points_.at(point);
  const auto found = is_finite ? graph_.target().locate(point) : std::nullopt;
  if (!found)
    throw InputError(e.place(),
                     fmt::format("the {} at ({}) is outside the mesh", what, fmt::join(point, ", ")),
                     "choose a point in an element, or on the boundary");
  return points_[point] = {std::make_shared<kernel::Interpolant>(*found)};
}

std::vector<Id> probe_array(Workspace& graph, std::shared_ptr<const kernel::Interpolant> weights,
                            const std::vector<Id>& values) {
  kernel::ArrayDefinition sum{
      {"probe", {graph.precision(), Extent::Uniform, static_cast<int>(values.size())}, Source::Reduced}};
  sum.over = Extent::Node;
  sum.probe = std::move(weights);
  return graph.parts(graph.array(std::move(sum), values));
}

Tensor PointValues::probe(const Expr& e, const Tensor& values, const std::vector<double>& point) {
  return {{}, probe_array(graph_, locate(e, "probe", point).weights, values.entries)};
}

PointValues::Factors PointValues::factors_of(Id root) {
  const auto below = [&](Id id) {
    const Value& value = graph_[id];
    const bool is_product =
        value.is(Function::Multiply) || value.is(Function::Divide) || value.is(Function::Negate);
    return is_product && value.extent != Extent::Uniform ? value.operands : std::vector<Id>();
  };
  return memoised(factors_, root, below, [&](Id id) -> Factors {
    const Value value = graph_[id];
    if (value.extent == Extent::Uniform) return {id, graph_.real(1)};
    if (below(id).empty()) return {graph_.real(1), id};
    const Factors a = factors_.at(value.operands.front()), b = factors_.at(value.operands.back());
    if (value.is(Function::Negate)) return {graph_.apply(Function::Negate, {a.uniform}), a.varying};
    return {graph_.apply(value.function, {a.uniform, b.uniform}),
            graph_.apply(value.function, {a.varying, b.varying})};
  });
}

Tensor PointValues::source(const Expr& e, const Tensor& amplitudes, const std::vector<double>& point) {
  Located& at = locate(e, "source", point);
  if (!at.delta) at.delta = std::make_shared<kernel::Interpolant>(graph_.target().delta_at(*at.weights));
  const int number = static_cast<int>(graph_.deltas.size());
  graph_.deltas.push_back(at.delta);
  return map(amplitudes, [&](Id amplitude) {
    // A material is then probed once, and not with each wavelet at each stage.
    auto [uniform, varying] = factors_of(amplitude);
    if (graph_[varying].extent != Extent::Uniform) {
      if (!at.probed.contains(varying)) at.probed[varying] = probe_array(graph_, at.weights, {varying})[0];
      varying = at.probed.at(varying);
    }
    return graph_.on_nodes(Kind::PointSource, {graph_.multiply(uniform, varying)}, number);
  });
}

}  // namespace opflow
