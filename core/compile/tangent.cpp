#include <opflow/core/compile/tangent.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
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
  if (formula.op() == Op::Literal)
    return graph.constant(
        std::holds_alternative<double>(attribute) ? attribute.as<double>() : attribute.integer(), dtype);
  std::vector<Id> operands;
  for (const Expr& operand : formula.operands()) operands.push_back(build(graph, operand, inputs, dtype));
  return graph.apply(attribute.as<Function>(), std::move(operands));
}

class ForwardSweep {
 public:
  ForwardSweep(Workspace& graph, const std::map<Id, Id>& changes)
      : graph_(graph), changes_(changes.begin(), changes.end()) {
    for (const auto& [part, change] : changes) inputs_.insert(graph[part].operands.at(0));
  }

  /// Its operands have been visited.
  void visit(Id id) {
    const Value value = graph_[id];
    // A call takes whole arrays.
    const auto moves = [&](Id a) { return varies(a) || (value.kind == Kind::Array && inputs_.contains(a)); };
    if (varies(id) || !is_real(value.dtype) || std::ranges::none_of(value.operands, moves)) return;
    if (const Id found = derive(id, value); !graph_.equals(found, 0)) changes_.emplace(id, found);
  }

  Id change(Id id) { return varies(id) ? changes_.at(id) : graph_.constant(0.0, graph_[id].dtype); }

 private:
  bool varies(Id id) const { return changes_.contains(id); }

  Id derive(Id id, const Value& value) {
    switch (value.kind) {
      case Kind::Apply: return of_function(id, value);
      case Kind::Array: return of_array(id, value);
      case Kind::Part: return of_part(value);
      case Kind::Fold: return value.function == Function::Add ? of_linear(value) : of_extreme_fold(id, value);
      default: return of_linear(value);
    }
  }

  Id of_function(Id id, const Value& value) {
    std::map<std::string, Id> inputs{{"r", id}};
    for (std::size_t i = 0; i < value.operands.size(); ++i) {
      const std::string letter(1, "abc"[i]);
      inputs[letter] = value.operands[i];
      inputs["d" + letter] = change(value.operands[i]);
    }
    return build(graph_, change_formula(value.function), inputs, value.dtype);
  }

  /// A change may vary at fewer points than its value, as that of x + element_mean(u) does.
  Id of_linear(Value value) {
    for (std::size_t i = value.kind == Kind::OwnProduct ? 1 : 0; i < value.operands.size(); ++i)
      value.operands[i] = change(value.operands[i]);
    const Extent points = graph_[value.operands[0]].extent;
    if (value.kind == Kind::Projection && !degree_of(points)) return value.operands[0];
    if (value.is_trace() && points != Extent::Node) value.extent = Extent::Face;
    return graph_.insert(std::move(value));
  }

  Id of_array(Id id, const Value& value) {
    kernel::ArrayDefinition definition = graph_.definition(id);
    if (definition.source == Source::Called)
      throw TypeError("tangent", fmt::format("'{}' has no derivative", definition.name),
                      "write it in the operator language");
    definition.name = "change of " + definition.name;
    const bool is_extreme = definition.source == Source::Reduced && definition.reduction != Function::Add;
    definition.reduction = Function::Add;
    std::vector<Id> entries;
    entries.reserve(2 * value.operands.size());
    for (int i = 0; i < std::ssize(value.operands); ++i)
      entries.push_back(is_extreme
                            ? at_extreme(value.operands[i], graph_.part(id, i), change(value.operands[i]))
                            : change(value.operands[i]));
    // Places that tie for an extreme share it, so their number follows the sums of their changes.
    for (int i = 0; is_extreme && i < std::ssize(value.operands); ++i)
      entries.push_back(at_extreme(value.operands[i], graph_.part(id, i), graph_.constant(1.0, value.dtype)));
    definition.type.components = static_cast<int>(entries.size());
    return graph_.array(std::move(definition), std::move(entries));
  }

  Id of_part(const Value& value) {
    const Id array = value.operands[0], changed = changes_.at(array);
    const int components = graph_.definition(array).type.components;
    if (!varies(graph_[array].operands[value.index])) return graph_.constant(0.0, value.dtype);
    const Id part = graph_.part(changed, value.index);
    if (graph_.definition(changed).type.components == components) return part;
    return graph_.apply(Function::Divide, {part, graph_.part(changed, components + value.index)});
  }

  Id of_extreme_fold(Id id, const Value& value) {
    const auto total = [&](Id term) {
      Value sum = value;
      sum.function = Function::Add;
      sum.operands = {at_extreme(value.operands[0], id, term)};
      return graph_.insert(std::move(sum));
    };
    return graph_.apply(Function::Divide,
                        {total(change(value.operands[0])), total(graph_.constant(1.0, value.dtype))});
  }

  /// `term` where `value` takes its extreme, and 0 elsewhere.
  Id at_extreme(Id value, Id extreme, Id term) {
    return graph_.where(graph_.apply(Function::Equal, {value, extreme}), term,
                        graph_.constant(0.0, graph_[term].dtype));
  }

  Workspace& graph_;
  /// Only of the values that vary.
  std::unordered_map<Id, Id> changes_;
  /// The arrays that the given changes are of.
  std::set<Id> inputs_;
};

}  // namespace

std::vector<Id> tangents(Workspace& graph, const std::vector<Id>& values, const std::map<Id, Id>& changes) {
  ForwardSweep sweep(graph, changes);
  for (const Id id : graph.cone(values)) sweep.visit(id);
  std::vector<Id> found(values.size());
  std::ranges::transform(values, found.begin(), [&](Id id) { return sweep.change(id); });
  return found;
}

}  // namespace opflow
