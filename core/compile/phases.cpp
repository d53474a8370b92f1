#include <opflow/core/compile/phases.hpp>

#include <algorithm>
#include <limits>
#include <ranges>

namespace opflow {
namespace {

/// Each waits until just before its first use, so that those for one kernel share theirs.
void delay_products_onto_faces(const Workspace& graph, Phases& phases) {
  // By id: the first phase with a kernel that needs it.
  std::vector<int> needed(graph.size(), std::numeric_limits<int>::max());
  for (const Id id : std::views::reverse(phases.live)) {
    if (is_product_onto_faces(graph[id])) phases.phase[id] = needed[id] - 1;
    if (phases.spilled[id] || graph[id].kind == Kind::Array) needed[id] = phases.phase[id];
    for (const Id operand : graph[id].operands) needed[operand] = std::min(needed[operand], needed[id]);
  }
}

}  // namespace

Phases assign_phases(const Workspace& graph, const std::vector<Id>& roots, bool fuse) {
  Phases phases{graph.cone(roots), std::vector<int>(graph.size()), std::vector<bool>(graph.size())};

  // By id: whether its kernel multiplies or folds on the way to it.
  std::vector<bool> spans(graph.size());
  const auto through_memory = [&](Id operand, Id user) {
    const Value &from = graph[operand], &to = graph[user];
    if (to.is_trace() || to.kind == Kind::At) return true;
    if (to.kind == Kind::Array && graph.definition(user).probe) return true;
    if (from.kind == Kind::Array)
      return graph.definition(operand).source != Source::Stored || graph.definition(operand).is_always_read ||
             to.kind == Kind::Array;
    if (is_product_onto_faces(from) || (is_product_onto_faces(to) && spans[operand])) return true;
    if (fuse || degree_of(from.extent)) return false;
    return from.kind == Kind::Product || (to.kind == Kind::Product && !within(from.extent, Extent::Face));
  };

  // By id: the first phase in which the arrays below it are complete.
  std::vector<int> complete(graph.size());
  for (const Id id : phases.live) {
    const Value& value = graph[id];
    const bool given = value.kind == Kind::Array && is_given(graph.definition(id).source);
    int& phase = phases.phase[id] = given ? Phases::kGiven : 0;
    for (const Id operand : value.operands) {
      phase = std::max(phase, phases.phase[operand]);
      complete[id] = std::max(complete[id], complete[operand]);
      if (!through_memory(operand, id)) {
        spans[id] = spans[id] || (spans[operand] && value.kind != Kind::Array);
        continue;
      }
      const Value& from = graph[operand];
      const Id written = from.kind == Kind::Part ? from.operands[0] : operand;
      phases.spilled[written] = graph[written].kind != Kind::Array;
      // What a stage's faces read, such as gradients, would crowd the registers of the stage before.
      if (phases.spilled[written] && value.is_trace())
        phases.phase[written] = std::max(phases.phase[written], complete[written]);
      phase = std::max(phase, phases.phase[written] + 1);
    }
    if (is_product_onto_faces(value))
      phase = std::max(phase, complete[id]);
    else if (value.spans_element())
      spans[id] = true;
    if (value.kind == Kind::Array) complete[id] = phase + 1;
  }
  delay_products_onto_faces(graph, phases);
  return phases;
}

}  // namespace opflow
