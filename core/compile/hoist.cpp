#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include <opflow/core/compile/passes.hpp>

namespace opflow {
namespace {

/// In additions and multiplications: about what reading a value from memory costs.
constexpr int kWorthStoring = 24;
constexpr int kVaries = -1;

int own_cost(const Workspace& graph, Id id) {
  const Value& value = graph[id];
  switch (value.kind) {
    case Kind::Array:
      switch (graph.definition(id).source) {
        case Source::Mesh:
        case Source::Stored: return 0;
        case Source::Reduced: return kWorthStoring;
        case Source::Called: return graph.definition(id).call ? kWorthStoring : kVaries;
        default: return kVaries;
      }
    // A formula has to pass through memory before a neighbour can read it.
    case Kind::Exterior: {
      const Value& read = graph[value.operands[0]];
      return read.is_pointwise() || read.operands.empty() ? kWorthStoring : 0;
    }
    case Kind::Apply: {
      // A division for each face or element is shared by all its nodes.
      const bool shared = within(value.extent, Extent::Face) && !is_real_function(value.function);
      return value.is_slow_function() && !shared ? kWorthStoring : 1;
    }
    default: return properties(value.kind).effort == Effort::Slow ? kWorthStoring : 0;
  }
}

/// The cost of computing each value from the mesh, or kVaries if it takes more than the mesh.
std::vector<int> costs(const Workspace& graph, const std::vector<Id>& live) {
  std::vector<int> cost(graph.size());
  for (const Id id : live) {
    int total = own_cost(graph, id);
    for (const Id operand : graph[id].operands)
      total = total == kVaries || cost[operand] == kVaries ? kVaries
                                                           : std::min(total + cost[operand], kWorthStoring);
    cost[id] = total;
  }
  return cost;
}

}  // namespace

Hoisted hoist(Workspace& graph, const Roots& roots) {
  const std::vector<Id> live = graph.cone(roots);
  const std::vector<int> cost = costs(graph, live);

  std::vector<bool> needed(graph.size());
  for (const Id root : roots) needed[root] = true;
  std::map<std::pair<Extent, DType>, std::vector<Id>> chosen;
  std::set<Id> whole_arrays;
  for (const Id id : std::views::reverse(live)) {
    const Value& value = graph[id];
    if (!needed[id]) continue;
    // The cost of one value a face is shared by all its nodes, unless it would pass through memory at each
    // call.
    const bool is_shared = value.extent == Extent::Face &&
                           (value.kind != Kind::Exterior || graph[value.operands[0]].extent != Extent::Face);
    if (cost[id] == kWorthStoring && value.kind != Kind::Array && !is_shared) {
      chosen[{value.extent, value.dtype}].push_back(id);
      continue;
    }
    // A boundary state is computed on few faces, but would be stored for all.
    const bool is_boundary_state = graph.chooses_by_face(id);
    const bool takes_arrays = value.kind == Kind::Array && graph.definition(id).source == Source::Called;
    for (std::size_t i = 0; i < value.operands.size(); ++i) {
      const Id operand = value.operands[i];
      if (takes_arrays && cost[operand] == kWorthStoring)
        whole_arrays.insert(operand);
      else if (!is_boundary_state || i != 1)
        needed[operand] = true;
    }
  }

  Hoisted hoisted;
  std::map<Id, Id> stored;
  const auto set_up = [&](const kernel::ArrayType type, const std::vector<Id>& values) {
    const std::string name = fmt::format("hoisted{}", hoisted.setup.size());
    hoisted.setup.push_back(graph.array({{name, type, Source::Stored}}, values));
    return graph.array({{name, type, Source::Hoisted}});
  };
  for (const auto& [where, values] : chosen) {
    const Id array = set_up({where.second, where.first, static_cast<int>(values.size())}, values);
    for (int c = 0; c < std::ssize(values); ++c) stored[values[c]] = graph.part(array, c);
  }
  for (const Id array : whole_arrays) {
    const std::vector<Id> entries = graph.parts(array);
    stored[array] = set_up(graph.definition(array).type, entries);
  }
  hoisted.rest = graph.substitute(roots, stored);
  return hoisted;
}

}  // namespace opflow
