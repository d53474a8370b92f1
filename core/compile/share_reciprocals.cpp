#include <opflow/core/compile/passes.hpp>

namespace opflow {

Roots share_reciprocals(Workspace& graph, const Roots& roots) {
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
