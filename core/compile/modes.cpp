#include <opflow/core/compile/modes.hpp>

#include <algorithm>

#include <fmt/core.h>

namespace opflow {
namespace {

int transform(Workspace& graph) {
  return graph.matrix_over(Extent::Node, "to modes", &ReferenceElement::to_modes);
}

Id synthesis(Workspace& graph, Id modes) {
  return graph.product(
      {{graph.matrix_over(Extent::Node, "from modes", &ReferenceElement::from_modes), modes}});
}

/// The value for each degree, if it depends on the degree and on nothing but constants.
std::optional<std::vector<double>> gains(Workspace& graph, Id gain) {
  const Id degree = mode_degree(graph);
  for (const Id id : graph.cone({&gain, 1}, [&](Id id) { return !graph[id].is_pointwise(); }))
    if (id != degree && !graph[id].is_pointwise() && graph[id].kind != Kind::Constant) return std::nullopt;

  std::vector<double> by_degree;
  for (int k = 0; k <= graph.order(); ++k) {
    const Value& value = graph[graph.substitute({&gain, 1}, {{degree, graph.real(k)}})[0]];
    if (value.kind != Kind::Constant) return std::nullopt;
    by_degree.push_back(kernel::to_double(value.constant, value.dtype));
  }
  return by_degree;
}

Matrix by_mode(const ReferenceElement& element, const std::vector<double>& by_degree) {
  Matrix column(element.nodes, 1);
  for (int mode = 0; mode < element.nodes; ++mode) column(mode, 0) = by_degree[element.mode_degrees[mode]];
  return column;
}

/// A tensor element's transforms work one axis at a time, which the matrix of a whole filter would not.
Id filter(Workspace& graph, const std::string& name, const std::vector<double>& by_degree, Id modes) {
  const auto gains = [by_degree](const ReferenceElement& element) { return by_mode(element, by_degree); };
  const auto whole = [gains](const ReferenceElement& e) {
    return e.shape.is_tensor() ? Matrix() : e.from_modes * scale_rows(gains(e).values, e.to_modes);
  };
  return graph.per_shape([&](const ReferenceElement& element) {
    if (element.shape.is_tensor())
      return synthesis(graph, graph.multiply(graph.table("gains of " + name, Extent::Node, gains), modes));
    return graph.product({{graph.matrix_over(Extent::Node, name, whole), graph[modes].operands[0]}});
  });
}

}  // namespace

Id mode_degree(Workspace& graph) {
  return graph.table("mode degrees", Extent::Node, [](const ReferenceElement& element) {
    Matrix column(element.nodes, 1);
    column.values.assign(element.mode_degrees.begin(), element.mode_degrees.end());
    return column;
  });
}

Id to_modes(Workspace& graph, Id value) { return graph.product({{transform(graph), value}}); }

Id from_modes(Workspace& graph, Id id) {
  const Value value = graph[id];
  for (int side = 0; side < 2 && value.is(Function::Multiply); ++side) {
    const Value modes = graph[value.operands[side]];
    if (modes.kind != Kind::Product || modes.matrices != std::vector{transform(graph)}) continue;
    const Id gain = value.operands[1 - side];
    if (const auto factors = gains(graph, gain))
      return filter(graph, fmt::format("filter {}", gain), *factors, value.operands[side]);
  }
  return synthesis(graph, id);
}

}  // namespace opflow
