#include <opflow/core/compile/slopes.hpp>

#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/core/expr/parser.hpp>

namespace opflow {
namespace {

/// The formula for the change of `f` in its row of properties.
const Expr& change_formula(Function f) {
  static const std::map<Function, Expr> formulas = [] {
    std::map<Function, Expr> parsed;
    for (const Function g : all_functions())
      if (!properties(g).change.empty()) parsed.emplace(g, parse(properties(g).change));
    return parsed;
  }();
  return formulas.at(f);
}

/// Builds a formula of scalars from the values that its inputs name. Its literals take `dtype`.
Id build(Workspace& graph, const Expr& formula, const std::map<std::string, Id>& inputs, DType dtype) {
  const Attribute& attribute = formula.attribute();
  if (formula.op() == Op::Input) return inputs.at(attribute.name());
  if (formula.op() == Op::Literal) return graph.constant(value_of_node(formula, {})->real(), dtype);
  std::vector<Id> operands;
  for (const Expr& operand : formula.operands()) operands.push_back(build(graph, operand, inputs, dtype));
  return graph.apply(attribute.as<Function>(), std::move(operands));
}

/// They are found by comparing, so all kernels read the values from memory: another that computed them again
/// might round differently.
Ties find_ties(Workspace& graph, Function how, Id value, Extent over,
               std::function<Id(Function, Id)> reduce) {
  const DType dtype = graph[value].dtype;
  const Id held = graph.part(graph.array({{"candidates", {dtype, over}, Source::Stored}}, {value}), 0);
  const Id is_extreme = graph.apply(Function::Equal, {held, reduce(how, held)});
  return {graph, dtype, is_extreme, std::move(reduce)};
}

}  // namespace

Id change_of_function(Workspace& graph, Id id, std::span<const Id> changes) {
  const Value value = graph[id];
  std::map<std::string, Id> inputs{{"r", id}};
  for (std::size_t i = 0; i < value.operands.size(); ++i) {
    const std::string letter(1, "abc"[i]);
    inputs[letter] = value.operands[i];
    inputs["d" + letter] = changes[i];
  }
  return build(graph, change_formula(value.function), inputs, value.dtype);
}

Id Ties::sum(Id term) const {
  return reduce(Function::Add, graph.where(is_extreme, term, graph.constant(0.0, dtype)));
}

Ties ties_in_element(Workspace& graph, const Value& fold) {
  const Extent over = fold.folded();
  return find_ties(graph, fold.function, fold.operands[0], over,
                   [&graph, over](Function how, Id term) { return graph.fold(how, over, term); });
}

Ties ties_in_mesh(Workspace& graph, Id part) {
  const Id array = graph[part].operands[0];
  const kernel::ArrayDefinition given = graph.definition(array);
  return find_ties(graph, given.reduction, graph[array].operands[graph[part].index], given.over,
                   [&graph, given](Function how, Id term) {
                     kernel::ArrayDefinition single = given;
                     single.type.components = 1;
                     single.reduction = how;
                     return graph.part(graph.array(std::move(single), {term}), 0);
                   });
}

}  // namespace opflow
