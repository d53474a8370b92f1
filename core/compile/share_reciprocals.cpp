#include <opflow/core/compile/passes.hpp>

namespace opflow {
namespace {

/// x / (c × log_mean) becomes x / c × (1 / log_mean), since that reciprocal costs no more than the mean.
Roots invert_log_means(Workspace& graph, const Roots& roots) {
  std::map<Id, Id> products;
  for (const Id id : graph.cone(roots)) {
    if (!graph[id].is(Function::Divide)) continue;
    const Id dividend = graph[id].operands[0], one = graph.constant(1.0, graph[id].dtype);
    Id mean = graph[id].operands[1], factor = one;
    if (const Value divisor = graph[mean]; divisor.is(Function::Multiply))
      for (const int side : {0, 1})
        if (graph[divisor.operands[side]].extent == Extent::Uniform)
          std::tie(factor, mean) = std::pair(divisor.operands[side], divisor.operands[1 - side]);
    if (!graph[mean].is(Function::LogMean) || (dividend == one && factor == one)) continue;
    const Id scale = graph.multiply(dividend, graph.apply(Function::Divide, {one, factor}));
    products[id] = graph.multiply(scale, graph.apply(Function::Divide, {one, mean}));
  }
  return products.empty() ? roots : graph.substitute(roots, products);
}

}  // namespace

Roots share_reciprocals(Workspace& graph, const Roots& given) {
  const Roots roots = invert_log_means(graph, given);
  std::map<Id, std::vector<Id>> divisions_by;
  for (const Id id : graph.cone(roots))
    if (graph[id].is(Function::Divide)) divisions_by[graph[id].operands[1]].push_back(id);

  std::map<Id, Id> products;
  for (const auto& [divisor, divisions] : divisions_by) {
    if (divisions.size() < 2) continue;
    const Id reciprocal = graph.apply(Function::Divide, {graph.constant(1.0, graph[divisor].dtype), divisor});
    for (const Id division : divisions)
      if (division != reciprocal)
        products[division] = graph.multiply(graph[division].operands[0], reciprocal);
  }
  return graph.substitute(roots, products);
}

}  // namespace opflow
