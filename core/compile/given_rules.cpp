#include <opflow/core/compile/given_rules.hpp>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {

Id zeros(Workspace& graph, const std::string& name, const Type& type) {
  const kernel::ArrayType stored = kernel::array_type(type);
  return graph.array({{name, stored, Source::Stored}},
                     std::vector(stored.components, graph.constant(0.0, stored.dtype)));
}

bool is_zero(const Workspace& graph, Id array) {
  return std::ranges::all_of(graph[array].operands, [&](Id id) { return graph.equals(id, 0); });
}

Id GivenRules::lower(const Expr& e) {
  Rule rule{e, {}};
  for (const List list : {Arguments, Forward, Reverse})
    std::ranges::copy(e.operand(1 + list).operands(), std::back_inserter(rule.lists[list]));
  rule.lists[Others] = other_variables(e);
  check(rule);

  const std::string name = abbreviate(e, 30);
  const kernel::ArrayType type = kernel::array_type(lowered_.stored(e));
  std::vector<Id> operands = lowered_.components(e.operand(0), *lowered_.stored(e).dtype);
  for (const std::vector<Expr>& list : rule.lists)
    for (const Expr& entry : list) operands.push_back(lowered_.store(entry, "argument of " + name));
  const Id array = graph_.array({{name, type, Source::Number}}, operands);
  rules_.emplace(graph_[array].index, std::move(rule));
  return graph_.array({{name, type, Source::Stored}}, graph_.parts(array));
}

std::vector<Expr> GivenRules::other_variables(const Expr& e) const {
  const auto is_argument = [&](const Expr& node) {
    return std::ranges::count(e.operand(1).operands(), node) > 0;
  };
  const auto is_variable = [&](const Expr& node) {
    const Op op = node.op();
    return op == Op::Input || op == Op::Perturbation || op == Op::Placeholder ||
           ((op == Op::Field || op == Op::Store) && !contains(node, is_argument));
  };
  std::vector<Expr> found = postorder(e.operands().first(1), [&](const Expr& node) {
    return node.operands().first(is_argument(node) || is_variable(node) ? 0
                                 : node.op() == Op::Rule                ? 1
                                                                        : node.operands().size());
  });
  std::erase_if(found, [&](const Expr& node) {
    return is_argument(node) || !is_variable(node) || !lowered_.is_lowered(node);
  });
  return found;
}

void GivenRules::check(const Rule& rule) const {
  const auto compare = [&](const Expr& given, const Expr& like) {
    const Type &found = lowered_.type(given), &wanted = lowered_.type(like);
    if (found.shape == wanted.shape && is_complex(*found.dtype) == is_complex(*wanted.dtype) &&
        within(lowered_.extent(given), lowered_.extent(like)))
      return;
    throw TypeError(nearest_place(rule.e),
                    fmt::format("the derivative '{}' ({}) does not fit '{}' ({})", abbreviate(given),
                                to_string(found), abbreviate(like), to_string(wanted)),
                    "a tangent has the value's type, and each gradient has its argument's");
  };
  if (!rule.lists[Forward].empty()) compare(rule.lists[Forward].back(), rule.e);
  for (std::size_t i = 0; i + 1 < rule.lists[Reverse].size(); ++i)
    compare(rule.lists[Reverse][i], rule.lists[Arguments][i]);
}

std::vector<Id> GivenRules::arrays_in(Id array, List list) const {
  const auto& lists = rules_.at(graph_[array].index).lists;
  auto first = graph_[array].operands.begin() + graph_.definition(array).type.components;
  for (int before = 0; before < list; ++before) first += std::ssize(lists[before]);
  return {first, first + std::ssize(lists[list])};
}

std::vector<Id> GivenRules::arguments(Id array) const {
  std::vector<Id> all = arrays_in(array, Arguments);
  std::ranges::copy(arrays_in(array, Others), std::back_inserter(all));
  return all;
}

/// What takes a placeholder's place may depend on the value, and so on its rules. Those keep their own.
Id GivenRules::filled_in(Id array, Id rule, Workspace::Images placeholders) {
  const auto is_closed = [&, index = graph_[array].index](Id id) {
    return graph_[id].operands.empty() || (graph_[id].kind == Kind::Array && graph_[id].index == index);
  };
  return graph_.push_down(rule, placeholders, is_closed, std::identity());
}

Id GivenRules::tangent(Id array, const std::function<Id(Id)>& changed) {
  const std::vector<Id> others = arrays_in(array, Others), forward = arrays_in(array, Forward);
  for (std::size_t i = 0; i < others.size(); ++i)
    if (!is_zero(graph_, changed(others[i]))) refuse_other(array, i);
  if (forward.empty()) refuse(array, "tangent");
  Workspace::Images changes;
  for (std::size_t i = 0; const Id argument : arrays_in(array, Arguments))
    changes[forward[i++]] = changed(argument);
  return filled_in(array, forward.back(), std::move(changes));
}

Id GivenRules::adjoint(Id array, int argument, Id weights) {
  if (const std::size_t known = arrays_in(array, Arguments).size(); std::cmp_greater_equal(argument, known))
    refuse_other(array, argument - known);
  const std::vector<Id> reverse = arrays_in(array, Reverse);
  if (reverse.empty()) refuse(array, "adjoint");
  return filled_in(array, reverse[argument], {{reverse.back(), weights}});
}

void GivenRules::refuse(Id array, const std::string& derivative) const {
  const Expr& e = rules_.at(graph_[array].index).e;
  throw TypeError(nearest_place(e), fmt::format("'{}' has no {}", abbreviate(e), derivative),
                  "give it one in with_derivatives()");
}

void GivenRules::refuse_other(Id array, std::size_t other) const {
  const auto& [e, lists] = rules_.at(graph_[array].index);
  throw TypeError(
      nearest_place(e),
      fmt::format("'{}' has no derivative by '{}'", abbreviate(e), abbreviate(lists[Others][other])),
      "list that among the arguments of with_derivatives()");
}

}  // namespace opflow
