#include <opflow/core/compile/linear_forms.hpp>

namespace opflow {
namespace {

bool is_operator(const Value& value) { return properties(value.kind).needs_metric; }
bool is_sum(const Value& value) { return value.is(Function::Add) || value.is(Function::Subtract); }

/// Whether each value is a combination of operators that a sum could take apart. A combination
/// with several users is not, or each of them would repeat its work.
std::vector<bool> find_linear(const Workspace& graph, const std::vector<Id>& live) {
  std::vector<int> uses(graph.size());
  for (const Id id : live)
    for (const Id operand : graph[id].operands) ++uses[operand];

  std::vector<bool> linear(graph.size());
  const auto absorbable = [&](Id id) { return linear[id] && (uses[id] == 1 || is_operator(graph[id])); };
  for (const Id id : live) linear[id] = is_operator(graph[id]) || graph.combines(graph[id], absorbable);
  return linear;
}

/// Marks as `needed` the values that the terms are made from.
std::vector<LinearTerm> expand(Workspace& graph, Id root, const std::vector<bool>& linear,
                               std::vector<bool>& needed) {
  std::vector<LinearTerm> terms, open{{graph.real(1), root}};
  while (!open.empty()) {
    const auto [coefficient, id] = open.back();
    open.pop_back();
    const Value value = graph[id];
    const Id a = value.operands.front(), b = value.operands.back();
    const Id opposite = graph.apply(Function::Negate, {coefficient});
    if (is_operator(value)) {
      terms.push_back({coefficient, id});
      needed[a] = needed[b] = true;
    } else if (is_sum(value)) {
      open.push_back({value.is(Function::Add) ? coefficient : opposite, b});
      open.push_back({coefficient, a});
    } else if (value.is(Function::Negate)) {
      open.push_back({opposite, a});
    } else {
      const Id factor = linear[a] ? b : a;
      open.push_back({graph.apply(value.function, {coefficient, factor}), linear[a] ? a : b});
      needed[factor] = true;
    }
  }
  return terms;
}

}  // namespace

std::map<Id, std::vector<LinearTerm>> find_linear_forms(Workspace& graph, const std::vector<Id>& roots) {
  const std::vector<bool> linear = find_linear(graph, graph.cone(roots));
  // A factor outside the outermost sum stays there: one multiplication is as cheap as it gets.
  const auto starts_form = [&](Id id) { return linear[id] && (is_operator(graph[id]) || is_sum(graph[id])); };

  std::map<Id, std::vector<LinearTerm>> forms;
  std::vector<bool> needed(graph.size());
  for (const Id root : roots) needed[root] = true;
  for (auto id = static_cast<Id>(needed.size()) - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    if (starts_form(id))
      forms[id] = expand(graph, id, linear, needed);
    else
      for (const Id operand : graph[id].operands) needed[operand] = true;
  }
  return forms;
}

}  // namespace opflow
