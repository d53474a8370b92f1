#include <opflow/core/compile/phases.hpp>

#include <algorithm>

namespace opflow {

Phases assign_phases(const Workspace& graph, const std::vector<Id>& roots, bool fuse) {
  Phases phases{graph.cone(roots), std::vector<int>(graph.size()), std::vector<bool>(graph.size())};

  const auto through_memory = [&](Id operand, Id user) {
    const Value &from = graph[operand], &to = graph[user];
    if (to.is_trace() || to.kind == Kind::At) return true;
    if (from.kind == Kind::Array)
      return graph.definition(operand).source != Source::Stored || to.kind == Kind::Array;
    if (fuse || degree_of(from.extent)) return false;
    return from.kind == Kind::Product || (to.kind == Kind::Product && !within(from.extent, Extent::Face));
  };

  for (const Id id : phases.live) {
    const bool given = graph[id].kind == Kind::Array && is_given(graph.definition(id).source);
    int& phase = phases.phase[id] = given ? Phases::kGiven : 0;
    for (const Id operand : graph[id].operands) {
      phase = std::max(phase, phases.phase[operand]);
      if (!through_memory(operand, id)) continue;
      const Value& from = graph[operand];
      const Id written = from.kind == Kind::Part ? from.operands[0] : operand;
      phase = std::max(phase, phases.phase[written] + 1);
      phases.spilled[written] = graph[written].kind != Kind::Array;
    }
  }
  return phases;
}

}  // namespace opflow
