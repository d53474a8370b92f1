#include <opflow/solver/stepping/time_formulas.hpp>

#include <unordered_set>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/compile/passes.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/routine.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

/// It has its first operand's value, at some places.
bool passes_value_on(Op op) {
  return op == Op::Annotate || op == Op::Keep || op == Op::Interior || op == Op::OnQuadrature;
}

bool is_time(const Expr& e) { return e.op() == Op::Input && e.attribute().name() == "t"; }

/// Writes the formulas of t over inputs that are single numbers or tensors.
class FormulaFinder {
 public:
  FormulaFinder(const NamedExprs& rates, const State& state, const Fields& arguments)
      : types_(StateAccess::check(state, rates, arguments)), arguments_(arguments) {
    const Discretization& dg = state.discretization();
    context = {dg.mesh().dimension(), DType::Float64, {}, true, space_of(dg).most_nodes()};
    declare("t", Shape{});
    std::unordered_set<Expr> timed, found;
    for (const Expr& e : postorder(values_of(rates))) {
      const bool is_formula = is_algebra_op(e.op()) || passes_value_on(e.op());
      if (is_value(e.op())) pointwise_.emplace(e, is_formula ? over_pointwise_operands(e) : leaf(e));
      if (is_time(e)) timed.insert(e);
      if (const LookupTable* table = LookupTable::called_by(e); table && timed.contains(e.operand(0)))
        tables.emplace_back(pointwise_.at(e.operand(0)), table);
      for (const Expr& operand : e.operands()) {
        if (!timed.contains(operand)) continue;
        if (is_formula)
          timed.insert(e);
        else if (found.insert(operand).second)
          formulas.emplace_back(numbered("formula", formulas.size()), pointwise_.at(operand));
      }
    }
  }

  NamedExprs formulas;
  TypeContext context;
  /// What the inputs stand for, but for t and the caller's numbers.
  std::map<std::string, Expr> leaves;
  /// Each with the one of the formulas that it is looked up by.
  std::vector<std::pair<Expr, const LookupTable*>> tables;

 private:
  Expr over_pointwise_operands(const Expr& e) const {
    if (passes_value_on(e.op())) return pointwise_.at(e.operand(0));
    const auto pointwise = [&](const Expr& operand) { return pointwise_.at(operand); };
    return {e.op(), mapped(e.operands(), pointwise), e.attribute(), e.place()};
  }

  Expr leaf(const Expr& e) {
    if (e.op() == Op::Perturbation) return 0.0;
    if (e.op() == Op::Literal || e.op() == Op::Order || is_time(e)) return e;
    if (e.op() == Op::Input && is_plain_number(e.attribute().name()))
      return declare(e.attribute().name(), Shape{});
    const DType dtype = *types_.at(e).type.dtype;
    const auto part = [&](const Expr& value) {
      const std::string name = numbered("leaf", leaves.size());
      leaves.emplace(name, value);
      return declare(name, *types_.at(e).type.shape);
    };
    if (is_complex(dtype)) {
      const Expr first = part(real(e));
      return complex(first, part(imag(e)));
    }
    return dtype == DType::Bool ? part(e) > 0.5 : is_real(dtype) ? part(e) : cast(part(e) + 0.5, dtype);
  }

  bool is_plain_number(const std::string& name) const {
    return arguments_.contains(name) && !arguments_.at(name).type().dtype;
  }

  Expr declare(const std::string& name, const Shape& shape) {
    context.arguments[name] = {{DType::Float64, Domain::scalar(), shape}, name};
    return input(name);
  }

  Types types_;
  const Fields& arguments_;
  std::unordered_map<Expr, Expr> pointwise_;
};

/// Whether a value is only a sum or a product of its operands, or a choice among them.
bool is_plain_arithmetic(const Value& value, const std::vector<bool>& is_timed) {
  if (value.kind != Kind::Apply || is_logical(value.function)) return true;
  return value.linearity() == Linearity::InFirst ? !is_timed[value.operands[1]]
                                                 : value.linearity() != Linearity::Nonlinear;
}

/// The inputs that meet t inside another kind of function.
std::set<std::string> inputs_that_set_times(const TimeFormulas& formulas) {
  const kernel::Graph& graph = formulas.graph;
  std::vector<bool> is_timed(graph.size());
  std::vector<Id> functions;
  for (const Id id : graph.cone(formulas.roots)) {
    const Value& value = graph[id];
    is_timed[id] = value.kind == Kind::Array
                       ? graph.definition(id).name == "t"
                       : std::ranges::any_of(value.operands, [&](Id operand) { return is_timed[operand]; });
    if (is_timed[id] && !is_plain_arithmetic(value, is_timed)) functions.push_back(id);
  }
  for (const auto& [argument, table] : formulas.tables) functions.push_back(argument);
  std::set<std::string> names;
  for (const Id id : graph.cone(functions))
    if (graph[id].kind == Kind::Array) names.insert(graph.definition(id).name);
  return names;
}

}  // namespace

TimeFormulas time_formulas(const NamedExprs& rates, const State& state, const Fields& arguments) {
  const FormulaFinder finder(rates, state, arguments);
  const Discretization& dg = state.discretization();
  Workspace graph({{{&space_of(dg).blocks[0].element}}, DType::Float64});
  TimeFormulas found;
  const Roots arrays = lower(graph, finder.formulas, infer_types(finder.formulas, finder.context), {});
  std::unordered_map<Expr, std::vector<Id>> entries;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const bool is_input = graph[arrays[i]].operands.empty();
    entries[finder.formulas[i].second] = is_input ? graph.parts(arrays[i]) : graph[arrays[i]].operands;
    std::ranges::copy(graph[arrays[i]].operands, std::back_inserter(found.roots));
  }
  for (const auto& [argument, table] : finder.tables)
    for (const Id entry : entries.at(argument))
      found.tables.emplace_back(found.roots.emplace_back(entry), table);
  found.graph = graph;

  NamedExprs extremes;
  for (const std::string& name : inputs_that_set_times(found))
    if (const auto leaf = finder.leaves.find(name); leaf != finder.leaves.end()) {
      const Expr value = cast(leaf->second, dg.precision());
      extremes.emplace_back(name, stack({minimum(value), maximum(value)}));
    }
  if (!extremes.empty())
    for (const auto& [name, field] : evaluate_once(StateAccess::bind(state, extremes, arguments),
                                                   StateAccess::arguments(state, arguments))) {
      const std::vector<double> ends = field.values();
      for (std::size_t i = 0, size = ends.size() / 2; i < size; ++i)
        found.ranges[name].push_back({ends[i], ends[size + i]});
    }
  for (const std::string& name : input_names(values_of(extremes))) found.arguments.insert(name);
  for (const std::string& name : input_names(values_of(finder.formulas)))
    if (const auto number = arguments.find(name); number != arguments.end()) {
      found.ranges[name] = {{number->second.value(), number->second.value()}};
      found.arguments.insert(name);
    }
  return found;
}

}  // namespace opflow
