#include <opflow/core/compile/tangent.hpp>

#include <algorithm>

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

}  // namespace

ForwardSweep::ForwardSweep(Workspace& graph, Traces& traces, Materials& materials, Calls& calls,
                           const std::map<Id, Id>& seeds)
    : graph_(graph),
      traces_(traces),
      materials_(materials),
      calls_(calls),
      first_seed_(seeds.begin()->first),
      changes_(seeds.begin(), seeds.end()) {
  for (const auto& [part, change] : seeds) at_zero_[part] = zero(part);
}

Id ForwardSweep::change(Id root) {
  return memoised(changes_, root, [&](Id id) { return sources(id); }, [&](Id id) { return derive(id); });
}

Id ForwardSweep::at_zero(Id root) {
  const auto below = [&](Id id) { return id < first_seed_ ? std::vector<Id>() : graph_[id].operands; };
  return memoised(at_zero_, root, below, [&](Id id) {
    const auto stays = [&](Id operand) { return at_zero_.at(operand) == operand; };
    return std::ranges::all_of(below(id), stays) ? id : graph_.rebuilt(id, at_zero_);
  });
}

/// The values whose changes make that of `id`.
std::vector<Id> ForwardSweep::sources(Id id) {
  const Value value = graph_[id];
  if (id < first_seed_ || !is_real(value.dtype)) return {};
  if (value.kind != Kind::Part) return value.operands;
  std::vector<Id> entries = graph_[value.operands[0]].operands;
  if (graph_.definition(value.operands[0]).source != Source::Called)
    return entries.empty() ? entries : std::vector{entries[value.index]};
  std::vector<Id> parts;
  for (const Id argument : entries) std::ranges::copy(graph_.parts(argument), std::back_inserter(parts));
  return parts;
}

Id ForwardSweep::derive(Id id) {
  if (std::ranges::all_of(sources(id), [&](Id source) { return graph_.equals(change(source), 0); }))
    return zero(id);
  const Value value = graph_[id];
  if (value.kind == Kind::Apply) return of_function(id, value);
  if (value.kind == Kind::Part) return of_part(id);
  if (value.linearity() != Linearity::Nonlinear) return of_linear(value);
  return of_extreme(value.function, value.operands[0], value.folded(),
                    [&](Function how, Id term) { return graph_.fold(how, value.folded(), term); });
}

Id ForwardSweep::of_function(Id id, const Value& value) {
  std::map<std::string, Id> inputs{{"r", id}};
  for (std::size_t i = 0; i < value.operands.size(); ++i) {
    const std::string letter(1, "abc"[i]);
    inputs[letter] = value.operands[i];
    inputs["d" + letter] = change(value.operands[i]);
  }
  // The change may be singular on a material's jump even where the value is not.
  return materials_.one_sided(build(graph_, change_formula(value.function), inputs, value.dtype));
}

// A change may vary at fewer points than its value, as that of x + element_mean(u) does.
Id ForwardSweep::of_linear(Value value) {
  if (value.kind == Kind::Interior) return traces_.interior(change(value.operands[0]));
  for (Id& operand : std::span(value.operands).subspan(value.kind == Kind::OwnProduct ? 1 : 0)) {
    const Extent points = graph_[operand].extent;
    operand = change(operand);
    if (!degree_of(points) || degree_of(graph_[operand].extent)) continue;
    // It still has to be integrated by the value's rule.
    const auto ones = [points](const ReferenceElement& e) { return Matrix(point_count(points, e), 1, 1.0); };
    const std::string name = (on_faces(points) ? "face ones " : "ones ") + std::to_string(degree_of(points));
    operand =
        graph_.multiply(operand, graph_.convert(graph_.table(name, points, ones), graph_[operand].dtype));
  }
  return graph_.insert(std::move(value));
}

Id ForwardSweep::of_part(Id id) {
  const Id array = graph_[id].operands[0];
  const int component = graph_[id].index;
  kernel::ArrayDefinition definition = graph_.definition(array);
  if (definition.source == Source::Called)
    return graph_.part(calls_.tangent(array, [&](Id argument) { return changed_array(argument); }),
                       component);

  const Id entry = graph_[array].operands[component];
  if (traces_.stood_for(id))
    return definition.type.extent == Extent::Node ? traces_.interpolant(change(entry))
                                                  : traces_.own(change(entry));
  if (definition.reduction != Function::Add)
    return of_extreme(definition.reduction, entry, definition.over, [&](Function how, Id term) {
      definition.type.components = 1;
      definition.reduction = how;
      return graph_.part(graph_.array(definition, {term}), 0);
    });
  const Id part = graph_.part(changed_array(array), component);
  if (const auto seen = traces_.kept_on_faces(id)) traces_.declare_kept_on_faces(part, change(*seen));
  return part;
}

/// Points that tie for an extreme share it. They are found by comparing, so all kernels read the values from
/// memory: another that computed them again might round differently.
Id ForwardSweep::of_extreme(Function how, Id value, Extent over, const Reduce& reduce) {
  const DType dtype = graph_[value].dtype;
  const Id held = graph_.part(graph_.array({{"candidates", {dtype, over}, Source::Stored}}, {value}), 0);
  const Id ties = graph_.apply(Function::Equal, {held, reduce(how, held)});
  const auto total = [&](Id term) { return reduce(Function::Add, graph_.where(ties, term, zero(term))); };
  return graph_.apply(Function::Divide, {total(change(value)), total(graph_.constant(1.0, dtype))});
}

/// Made as the array is, or else simply stored.
Id ForwardSweep::changed_array(Id array) {
  if (changed_arrays_.contains(array)) return changed_arrays_.at(array);
  kernel::ArrayDefinition definition = graph_.definition(array);
  std::vector<Id> entries = graph_[array].operands;
  const bool is_seeded = array < first_seed_;
  if (is_seeded || is_given(definition.source) || definition.source == Source::Called ||
      definition.reduction != Function::Add) {
    definition = {{definition.name, definition.type, Source::Stored}};
    entries = graph_.parts(array);
  }
  definition.name = "change of " + definition.name;
  for (Id& entry : entries) entry = change(entry);
  return changed_arrays_[array] = graph_.array(std::move(definition), std::move(entries));
}

}  // namespace opflow
