#include <opflow/core/compile/modes.hpp>

#include <algorithm>

#include <fmt/core.h>

namespace opflow {
namespace {

int transform(Workspace& graph) {
  return graph.matrix_over(Extent::Node, "to modes", graph.element().to_modes);
}

/// The value for each mode, if it depends on the degree and on nothing but constants.
std::optional<std::vector<double>> gains(Workspace& graph, Id gain) {
  const Id degree = mode_degree(graph);
  for (const Id id : graph.cone({&gain, 1}, [&](Id id) { return !graph[id].is_pointwise(); }))
    if (id != degree && !graph[id].is_pointwise() && graph[id].kind != Kind::Constant) return std::nullopt;

  std::vector<double> by_mode;
  for (int k = 0; k <= graph.element().order; ++k) {
    const Value& value = graph[graph.substitute({&gain, 1}, {{degree, graph.real(k)}})[0]];
    if (value.kind != Kind::Constant) return std::nullopt;
    by_mode.insert(by_mode.end(), std::ranges::count(graph.element().mode_degrees, k),
                   kernel::to_double(value.constant, value.dtype));
  }
  return by_mode;
}

}  // namespace

Id mode_degree(Workspace& graph) {
  const std::vector<int>& degrees = graph.element().mode_degrees;
  Matrix column(graph.element().nodes, 1);
  column.values.assign(degrees.begin(), degrees.end());
  return graph.table("mode degrees", Extent::Node, column);
}

Id to_modes(Workspace& graph, Id value) { return graph.product({{transform(graph), value}}); }

Id from_modes(Workspace& graph, Id id) {
  const ReferenceElement& element = graph.element();
  const Value value = graph[id];
  for (int side = 0; side < 2 && value.is(Function::Multiply); ++side) {
    const Value modes = graph[value.operands[side]];
    if (modes.kind != Kind::Product || modes.matrices != std::vector{transform(graph)}) continue;
    const Id gain = value.operands[1 - side];
    if (const auto factors = gains(graph, gain)) {
      const Matrix filter = element.from_modes * scale_rows(*factors, element.to_modes);
      return graph.product(
          {{graph.matrix_over(Extent::Node, fmt::format("filter {}", gain), filter), modes.operands[0]}});
    }
  }
  return graph.product({{graph.matrix_over(Extent::Node, "from modes", element.from_modes), id}});
}

}  // namespace opflow
