#include <opflow/core/compile/traces.hpp>

#include <algorithm>

namespace opflow {

void Traces::declare_field(const std::string& name, const Tensor& field) {
  for (int i = 0; i < field.size(); ++i) fields_[field[i]] = {name, i};
}

// It poses as a number of the caller's, but holds its value, so that a rewriting of that reaches it.
Id Traces::fresh_stand_in(Id value) {
  return graph_.part(
      graph_.array({{"", {graph_[value].dtype, graph_[value].extent}, Source::Number}}, {value}), 0);
}

Id Traces::own(Id value) {
  return stand_ins_.contains(value) ? stand_ins_.at(value) : stand_ins_[value] = fresh_stand_in(value);
}

std::vector<Id> Traces::finish(const std::vector<Id>& roots) {
  std::map<Id, Id> values;
  for (Id id = 0; id < graph_.size(); ++id)
    if (const auto value = stood_for(id)) values.emplace(id, *value);
  return graph_.substitute(roots, values);
}

Id Traces::interpolant(Id value) {
  return within(graph_[value].extent, Extent::Face) || !graph_[value].is_pointwise() ? value : own(value);
}

std::optional<int> Traces::axis_of(Id id) const {
  return positions_.contains(id) ? std::optional(positions_.at(id)) : std::nullopt;
}

std::optional<Id> Traces::kept_on_faces(Id part) const {
  return kept_on_faces_.contains(part) ? std::optional(kept_on_faces_.at(part)) : std::nullopt;
}

std::optional<Id> Traces::entry_of(Id part, Source source) const {
  if (graph_[part].kind != Kind::Part) return std::nullopt;
  const Id array = graph_[part].operands[0];
  if (graph_.definition(array).source != source || graph_[array].operands.empty()) return std::nullopt;
  return graph_[array].operands[graph_[part].index];
}

Traces::Reads Traces::reads(Id root) {
  const auto is_leaf = [&](Id id) {
    if (reads_.contains(id) || positions_.contains(id)) return true;
    return !graph_[id].is_pointwise() && !kept_value(id) && graph_[id].kind != Kind::Array;
  };
  for (const Id id : graph_.cone({&root, 1}, is_leaf)) {
    if (reads_.contains(id)) continue;
    const Value& value = graph_[id];
    Reads found{.field = fields_.contains(id),
                .this_side = positions_.contains(id) || stood_for(id) || within(Extent::Face, value.extent),
                .matrix = value.spans_element()};
    if (const auto kept = kept_value(id)) {
      found = reads_.at(*kept);
      found.matrix = false;
    } else if (value.is_pointwise() && !is_leaf(id)) {
      for (const Id operand : value.operands) {
        const Reads& below = reads_.at(operand);
        found = {found.field || below.field, found.this_side || below.this_side,
                 found.matrix || below.matrix};
      }
    }
    reads_[id] = found;
  }
  return reads_.at(root);
}

/// A matrix product has to pass through memory. With it goes all pointwise code that a boundary
/// condition cannot change, so that a sum of derivatives and lifts is stored as one value.
bool Traces::is_read_whole(Id id) {
  const Reads found = reads(id);
  return !graph_[id].is_pointwise() || (found.matrix && !found.field && !found.this_side);
}

Id Traces::push(Id root, const Conditions* conditions, bool in_material) {
  const auto differs_outside = [&](Id id) {
    return positions_.contains(id) || own_positions_.contains(id) ||
           (!in_material && materials_.contains(id));
  };
  const auto is_leaf = [&](Id id) { return (conditions && differs_outside(id)) || is_read_whole(id); };
  return graph_.push_down(root, pushed_[{conditions, in_material}], is_leaf,
                          [&](Id id) { return read_trace(id, conditions, in_material); });
}

Id Traces::read_trace(Id id, const Conditions* conditions, bool in_material) {
  const Value value = graph_[id];
  if (conditions && !in_material && materials_.contains(id))
    return push(id, conditions, /*in_material=*/true);
  if (stood_for(id) && value.extent == Extent::Node)
    return interpolant(push(*stood_for(id), conditions, in_material));
  if (conditions && kept_on_faces_.contains(id)) {
    const Id outside = exterior(kept_on_faces_.at(id), *conditions);
    return outside == interior(kept_on_faces_.at(id)) ? id : outside;
  }
  if (within(Extent::Face, value.extent) || stood_for(id)) return id;
  if (!conditions && value.kind != Kind::Constant && within(value.extent, Extent::Element)) return own(id);
  if (!conditions && value.kind == Kind::Table) return graph_.table_on_faces(id);
  if (conditions && !in_material && positions_.contains(id)) return interior(id);

  const Id trace = graph_.insert(
      {.kind = conditions ? Kind::Exterior : Kind::Interior, .dtype = value.dtype, .operands = {id}});
  if (!conditions) return trace;
  // A boundary face is linked to itself. One that a condition takes inside the mesh must act as if it were.
  const auto is_interface = [&](const std::string& name) {
    return graph_.target().interfaces.contains(name);
  };
  if (std::ranges::none_of(conditions->names, is_interface)) return with_states(id, trace, *conditions);
  return with_states(id, graph_.where(graph_.takes_any_condition(conditions->names), interior(id), trace),
                     *conditions);
}

Id Traces::with_states(Id id, Id trace, const Conditions& conditions) {
  // keep() must not change a value, so where the neighbour's copy would be wrong it is recomputed.
  if (const auto kept = kept_value(id)) {
    if (reads(id).this_side) return exterior(*kept, conditions);
    if (!reads(id).field || conditions.names.empty()) return trace;
    return graph_.where(graph_.takes_any_condition(conditions.names), exterior(*kept, conditions), trace);
  }
  const auto field = fields_.find(id);
  if (field == fields_.end()) return trace;
  const auto& [name, entry] = field->second;
  for (int c = 0; c < std::ssize(conditions.names); ++c) {
    const auto state = conditions.states[c].find(name);
    if (state == conditions.states[c].end()) continue;
    const Id outside = graph_.convert(interior(state->second[entry]), graph_[id].dtype);
    trace = graph_.where(graph_.takes_condition(conditions.names, c), outside, trace);
  }
  return trace;
}

}  // namespace opflow
