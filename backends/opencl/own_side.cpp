#include <opflow/backends/opencl/own_side.hpp>

#include <algorithm>

namespace opflow::opencl {

using kernel::Extent;
using kernel::Id;
using kernel::Kind;

kernel::Kernel reuse_node_values(kernel::Kernel kernel) {
  kernel::Graph& graph = kernel.graph;
  // Only the sweeps for products on nodes keep their values.
  const auto sweeps_otherwise = [&](Id id) {
    return graph[id].kind == Kind::Fold || degree_of(graph[id].extent);
  };
  if (kernel.extent != Extent::Node || std::ranges::any_of(graph.cone(kernel.roots()), sweeps_otherwise))
    return kernel;
  const Id known = graph.size();

  // For each value that needs nothing of a face but its own nodes, the same value on all nodes.
  std::map<Id, Id> twins, traces;
  for (const Id id : graph.cone(kernel.roots())) {
    kernel::Value value = graph[id];
    if (within(value.extent, Extent::Element)) twins[id] = id;
    if (value.kind == Kind::Interior) twins[id] = value.operands[0];
    if (!value.is_pointwise() || value.extent != Extent::FaceNode ||
        !std::ranges::all_of(value.operands, [&](Id operand) { return twins.contains(operand); }))
      continue;
    for (Id& operand : value.operands) operand = twins[operand];
    const Id twin = twins[id] = graph.insert(value);
    if (twin < known || value.is_slow_function())
      traces[id] = graph.insert(
          {.kind = Kind::Interior, .dtype = value.dtype, .extent = Extent::FaceNode, .operands = {twin}});
  }
  for (kernel::Kernel::Output& output : kernel.outputs)
    output.values = graph.substitute(output.values, traces);
  return kernel;
}

std::vector<Id> reused_node_values(const kernel::Graph& graph, const std::vector<Id>& roots) {
  std::vector<Id> reused;
  for (const Id id : graph.cone(roots, [&](Id id) { return !graph[id].is_pointwise(); }))
    if (graph[id].kind == Kind::Interior && graph[graph[id].operands[0]].is_pointwise())
      reused.push_back(graph[id].operands[0]);
  return reused;
}

}  // namespace opflow::opencl
