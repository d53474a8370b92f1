#include <opflow/core/compile/mirror.hpp>

#include <algorithm>

#include <opflow/core/compile/resampling.hpp>
#include <opflow/core/compile/transposes.hpp>

namespace opflow {
namespace {

/// Null unless `id` is an entry of an array, or its trace.
const kernel::Array* array_of(const Workspace& graph, Id id) {
  const Value& part = graph[graph[id].is_trace() ? graph[id].operands[0] : id];
  return part.kind == Kind::Part ? &graph.definition(part.operands[0]) : nullptr;
}

bool is_boundary_condition(const Workspace& graph, Id id) {
  const kernel::Array* array = graph[id].kind == Kind::Part ? array_of(graph, id) : nullptr;
  return array && array->source == Source::Mesh && array->mesh.kind == kernel::MeshArray::Kind::Conditions &&
         std::ranges::none_of(array->mesh.names, [&](const std::string& name) {
           return graph.target().interfaces.contains(name);
         });
}

}  // namespace

Mirror::Mirror(Workspace& graph, Traces& traces, const std::vector<Id>& values)
    : graph_(graph), traces_(traces) {
  for (const Id id : values) {
    if (!is_boundary_condition(graph, id)) continue;
    const Id takes_one = graph.convert(id, DType::Bool);
    on_boundary_ = on_boundary_ ? graph.apply(Function::Or, {*on_boundary_, takes_one}) : takes_one;
    images_[id] = graph.constant(0.0, graph[id].dtype);
  }
  // Both sides agree on this, and a straight element's kernel knows it.
  if (graph.has_curved()) images_[graph.is_curved_face()] = graph.is_curved_face();

  // This side's flux reads the neighbour through the boundary states. The mirrored one can then share its
  // work.
  const Workspace::Images given = images_;
  Workspace::Images shared;
  for (const Id id : values)
    if (const auto trace = without_states(id)) shared[inside(*trace)] = id;
  images_ = given;
  images_.merge(shared);
}

/// The neighbour's value, if `id` only chooses between that and boundary states.
std::optional<Id> Mirror::without_states(Id id) const {
  const auto chooses_state = [&](Id choice) {
    const Value& condition = graph_[graph_[choice].operands[0]];
    return condition.is(Function::Equal) && is_boundary_condition(graph_, condition.operands[0]) &&
           graph_[condition.operands[1]].kind == Kind::Constant && !graph_.equals(condition.operands[1], 0);
  };
  Id trace = id;
  while (graph_[trace].is(Function::Where) && chooses_state(trace)) trace = graph_[trace].operands[2];
  const Value& nodal = graph_[interpolated_on_faces(graph_, trace).value_or(trace)];
  const bool is_read = nodal.kind == Kind::Exterior && graph_[nodal.operands[0]].extent == Extent::Node;
  return trace != id && is_read ? std::optional(trace) : std::nullopt;
}

Id Mirror::operator()(Id value) {
  return on_boundary_ ? graph_.where(*on_boundary_, value, inside(value)) : inside(value);
}

Id Mirror::inside(Id value) {
  return graph_.push_down(
      value, images_, [&](Id id) { return is_whole(id); }, [&](Id id) { return of_whole(id); });
}

/// The neighbour may lack an array that only some groups have, so a choice of one is read whole.
bool Mirror::is_whole(Id id) const {
  const auto is_partial = [&](Id operand) {
    const kernel::Array* array = array_of(graph_, operand);
    return array && array->type.groups != kernel::kAllGroups;
  };
  const Value& value = graph_[id];
  return !value.is_pointwise() || value.extent == Extent::Uniform ||
         std::ranges::any_of(value.operands, is_partial);
}

Id Mirror::of_whole(Id id) {
  const Value value = graph_[id];
  const auto trace = [&](Kind kind, Id of) {
    return graph_.insert({.kind = kind, .dtype = value.dtype, .operands = {of}});
  };
  if (value.extent == Extent::Uniform ||
      (degree_of(value.extent) && id == graph_.reference_weight(value.extent)))
    return id;
  if (const auto own = traces_.stood_for(id)) return inside(*own);
  if (const auto nodal = interpolated_on_faces(graph_, id))
    return interpolate(graph_, inside(*nodal), value.extent);
  if (value.kind == Kind::Interior) return trace(Kind::Exterior, value.operands[0]);
  if (value.kind != Kind::Exterior) return trace(Kind::Exterior, id);
  const Id read = value.operands[0];
  return graph_[read].extent == Extent::Node ? trace(Kind::Interior, read) : read;
}

}  // namespace opflow
