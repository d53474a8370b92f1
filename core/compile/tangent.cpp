#include <opflow/core/compile/tangent.hpp>

#include <algorithm>

#include <opflow/core/base/mapped.hpp>

namespace opflow {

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
  const Id array = value.operands[0];
  if (calls_.is_result(array)) return calls_.entries_of_arguments(array);
  const std::vector<Id>& entries = graph_[array].operands;
  return entries.empty() ? entries : std::vector{entries[value.index]};
}

Id ForwardSweep::derive(Id id) {
  if (std::ranges::all_of(sources(id), [&](Id source) { return graph_.equals(change(source), 0); }))
    return zero(id);
  const Value value = graph_[id];
  if (value.kind == Kind::Apply) return of_function(id, value);
  if (value.kind == Kind::Part) return of_part(id);
  if (value.linearity() != Linearity::Nonlinear) return of_linear(value);
  return of_extreme(ties_in_element(graph_, value), value.operands[0]);
}

// The change may be singular on a material's jump even where the value is not.
Id ForwardSweep::of_function(Id id, const Value& value) {
  const std::vector<Id> changes = mapped(value.operands, [&](Id operand) { return change(operand); });
  return materials_.one_sided(change_of_function(graph_, id, changes));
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
  const kernel::ArrayDefinition definition = graph_.definition(array);
  if (calls_.is_result(array)) {
    const Id changed = calls_.tangent(array, [&](Id argument) { return changed_array(argument); });
    return graph_.convert(graph_.part(changed, component), definition.type.dtype);
  }

  const Id entry = graph_[array].operands[component];
  if (traces_.stood_for(id))
    return definition.type.extent == Extent::Node ? traces_.interpolant(change(entry))
                                                  : traces_.own(change(entry));
  if (definition.reduction != Function::Add) return of_extreme(ties_in_mesh(graph_, id), entry);
  const Id part = graph_.part(changed_array(array), component);
  if (const auto seen = traces_.kept_on_faces(id)) traces_.declare_kept_on_faces(part, change(*seen));
  return part;
}

Id ForwardSweep::of_extreme(const Ties& ties, Id value) {
  return graph_.apply(Function::Divide, {ties.sum(change(value)), ties.count()});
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
