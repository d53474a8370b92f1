#include <opflow/core/compile/linear_forms.hpp>

#include <algorithm>

namespace opflow {
namespace {

bool is_operator(const Value& value) { return properties(value.kind).needs_metric; }
bool is_sum(const Value& value) { return value.is(Function::Add) || value.is(Function::Subtract); }

/// By value: how many others use it in a straight element, or in a curved one if that is more.
std::vector<int> count_uses(Workspace& graph, const std::vector<Id>& roots) {
  const Id is_straight = graph.is_straight();
  std::vector<int> most(graph.size());
  for (const std::size_t skipped_branch : {1, 2}) {
    std::vector<int> uses(graph.size());
    for (const Id root : roots) uses[root] = 1;
    for (Id id = graph.size() - 1; id >= 0; --id) {
      if (uses[id] == 0) continue;
      const Value& value = graph[id];
      const bool branches = value.is(Function::Where) && value.operands[0] == is_straight;
      for (std::size_t i = 0; i < value.operands.size(); ++i)
        uses[value.operands[i]] += !branches || i != skipped_branch;
      most[id] = std::max(most[id], uses[id]);
    }
  }
  return most;
}

/// Whether each value is a combination of operators that a sum could take apart. A combination
/// with several users is not, or each of them would repeat its work.
std::vector<bool> find_linear(Workspace& graph, const std::vector<Id>& roots) {
  const std::vector<int> uses = count_uses(graph, roots);
  const std::vector<Id> live = graph.cone(roots);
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

/// g such that `value` = normal * g, looking only through sums and constant factors.
std::optional<Id> factor_out(Workspace& graph, Id id, Id normal, int depth = 6) {
  if (id == normal) return graph.real(1);
  const Value value = graph[id];
  if (value.kind != Kind::Apply || depth == 0) return std::nullopt;
  const Id a = value.operands.front(), b = value.operands.back();
  const auto inside = [&](Id operand) { return factor_out(graph, operand, normal, depth - 1); };

  if (value.is(Function::Multiply)) {
    if (a == normal || b == normal) return a == normal ? b : a;
    for (const auto& [factor, other] : {std::pair(a, b), std::pair(b, a)})
      if (graph[factor].kind == Kind::Constant)
        if (const auto rest = inside(other)) return graph.multiply(*rest, factor);
  } else if (value.is(Function::Negate)) {
    if (const auto rest = inside(a)) return graph.apply(Function::Negate, {*rest});
  } else if (value.is(Function::Add) || value.is(Function::Subtract)) {
    if (const auto left = inside(a))
      if (const auto right = inside(b)) return graph.apply(value.function, {*left, *right});
  }
  return std::nullopt;
}

}  // namespace

std::optional<NormalMultiple> normal_multiple(Workspace& graph, Id value) {
  for (int axis = 0; axis < graph.dimension(); ++axis)
    if (const auto factor = factor_out(graph, value, graph.normal(axis)))
      return NormalMultiple{axis, *factor};
  return std::nullopt;
}

Workspace::Terms line_terms(Workspace& graph, const std::vector<LinearTerm>& form, int axis) {
  Workspace::Terms terms;
  for (const auto& [coefficient, id] : form)
    if (const Value applied = graph[id]; applied.kind == Kind::LineTerm && applied.index == axis)
      terms.emplace_back(applied.matrices[0], graph.multiply(coefficient, applied.operands[0]));
  return terms;
}

std::map<Id, std::vector<LinearTerm>> find_linear_forms(Workspace& graph, const std::vector<Id>& roots) {
  const std::vector<bool> linear = find_linear(graph, roots);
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
