// A barrier goes as late as it can, and only where two work-items touch one entry without one between.
#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/schedule.hpp>

namespace opflow::loop {
namespace {

/// A barrier must stand in the body within `depth` loops: between the two statements, or if the order is from
/// one iteration to a later one, anywhere after the first or before the second.
struct Hazard {
  std::size_t first;
  std::size_t second;
  std::size_t depth;
  bool is_carried;
  Statement::Kind kind;
};

Names positions_of(const Launch& launch, bool (*is_wanted)(LoopTag)) {
  Names names;
  for (const LoopTag axis : launch.axes)
    if (is_wanted(axis)) names.push_back(position_on(axis));
  return names;
}

void add_hazards(const Nest& nest, const Launch& launch, const Conflict& conflict, const Set& apart,
                 Statement::Kind kind, std::vector<Hazard>& hazards) {
  const auto [a, b] = std::pair(conflict.first, conflict.second);
  const Set pairs = conflict.pairs & apart;
  if (pairs.empty()) return;
  const auto shared = std::span(nest.statements[a].loops).first(nest.shared_loops(a, b));
  if (a < b && !(pairs & agreeing(indices_of(shared))).empty())
    hazards.push_back({a, b, shared.size(), false, kind});
  for (std::size_t depth = launch.depth + 1; depth <= shared.size(); ++depth)
    if (!(pairs & carried_by(shared.first(depth))).empty()) hazards.push_back({a, b, depth, true, kind});
}

std::vector<Hazard> hazards_of(const Nest& nest, const Launch& launch, bool between_groups) {
  const Names groups = positions_of(launch, is_group), items = positions_of(launch, is_local);
  if ((between_groups ? groups : items).empty()) return {};
  const Set apart = between_groups ? Set() - agreeing(groups) : agreeing(groups) - agreeing(items);
  std::vector<Hazard> hazards;
  for (const Variable& variable : nest.variables) {
    const bool is_in_group = variable.memory == code::Memory::Local;
    if (variable.memory == code::Memory::Private || (is_in_group && between_groups)) continue;
    using enum Statement::Kind;
    const Statement::Kind kind = between_groups ? GlobalBarrier : is_in_group ? LocalBarrier : GroupBarrier;
    for (const Conflict& conflict : conflicts_on(nest, variable.name, launch.statements))
      add_hazards(nest, launch, conflict, apart, kind, hazards);
  }
  std::ranges::stable_sort(hazards, {}, [](const Hazard& h) { return std::pair(h.is_carried, h.second); });
  return hazards;
}

bool settles(const Nest& nest, const NewBarrier& barrier, const Hazard& hazard) {
  if (barrier.depth != hazard.depth || nest.shared_loops(barrier.position, hazard.second) < hazard.depth)
    return false;
  const bool follows = barrier.position > hazard.first, leads = barrier.position <= hazard.second;
  return hazard.is_carried ? follows || leads : follows && leads;
}

}  // namespace

std::vector<NewBarrier> missing_barriers(const Nest& nest, const Launch& launch, bool between_groups) {
  std::vector<NewBarrier> written, added;
  for (const std::size_t i : launch.statements.positions())
    if (const Statement& s = nest.statements[i]; s.is_barrier() && !between_groups)
      written.push_back({i, s.loops.size(), s.kind});
  for (const Hazard& hazard : hazards_of(nest, launch, between_groups)) {
    const auto suffices = [&](const NewBarrier& barrier) { return settles(nest, barrier, hazard); };
    if (std::ranges::any_of(written, suffices)) continue;
    if (const auto known = std::ranges::find_if(added, suffices); known != added.end())
      known->kind = std::max(known->kind, hazard.kind);
    else
      added.push_back({start_of_child(nest, hazard.second, hazard.depth), hazard.depth, hazard.kind});
  }
  return added;
}

}  // namespace opflow::loop
