#include <opflow/core/compile/passes.hpp>

namespace opflow {
namespace {

/// A sum of entries of an array on the nodes, in their order, each times a value at one node.
struct RowSum {
  /// The last entry, and its factor.
  Id entry;
  Id factor;
  /// The sum of the terms before the last.
  const RowSum* rest = nullptr;
  int terms = 1;
};

bool is_entry_in_memory(const Workspace& graph, Id id) {
  const Value& value = graph[id];
  return value.kind == Kind::Part && value.extent == Extent::Node && value.dtype == graph.precision() &&
         graph.definition(value.operands[0]).source != Source::Stored &&
         !graph.definition(value.operands[0]).type.support;
}

bool follows(const Value& entry, const Value& before) {
  return entry.operands == before.operands && entry.index == before.index + 1;
}

/// The operands of an OwnProduct, if the factors are some values at node 0, then the same at node 1, and so
/// on.
std::optional<std::vector<Id>> as_own_product(const Workspace& graph, const RowSum& sum) {
  const int nodes = graph.most(&ReferenceElement::nodes), vectors = sum.terms / nodes;
  if (sum.terms % nodes != 0) return std::nullopt;
  std::vector<Id> operands(1 + vectors);
  for (const RowSum* term = &sum; term; term = term->rest) {
    const int position = term->terms - 1;
    const Value& factor = graph[term->factor];
    Id& vector = operands[1 + position % vectors];
    if (term->terms > sum.terms - vectors) vector = factor.operands[0];
    if (factor.index != position / vectors || factor.operands[0] != vector) return std::nullopt;
    operands[0] = term->entry;
  }
  return operands;
}

}  // namespace

Roots find_own_products(Workspace& graph, const Roots& roots) {
  std::map<Id, RowSum> sums;
  std::map<Id, Id> products;
  for (const Id id : graph.cone(roots)) {
    const bool is_sum = graph[id].is(Function::Add);
    if (!is_sum && !graph[id].is(Function::Multiply)) continue;
    for (const int first : {0, 1}) {
      const Id a = graph[id].operands[first], b = graph[id].operands[1 - first];
      if (!is_sum && is_entry_in_memory(graph, a) && graph[b].kind == Kind::At &&
          graph[graph[b].operands[0]].extent == Extent::Node)
        sums.emplace(id, RowSum{a, b});
      if (!is_sum || !sums.contains(a) || !sums.contains(b)) continue;
      const RowSum &rest = sums.at(a), &last = sums.at(b);
      if (last.rest || !follows(graph[last.entry], graph[rest.entry])) continue;
      const RowSum& sum = sums[id] = {last.entry, last.factor, &rest, rest.terms + 1};
      if (auto operands = as_own_product(graph, sum))
        products[id] = graph.on_nodes(Kind::OwnProduct, std::move(*operands));
    }
  }
  return products.empty() ? roots : graph.substitute(roots, products);
}

}  // namespace opflow
