#include <opflow/arrays/loop/schedule.hpp>

#include <fmt/core.h>

namespace opflow::loop {
namespace {

void check_tags(const Nest& nest) {
  for (const Statement& statement : nest.statements) {
    std::map<LoopTag, std::string> taken;
    for (const std::string& index : statement.indices()) {
      const LoopTag tag = nest.tag(index);
      const auto [earlier, is_new] = taken.emplace(tag, index);
      if (is_new || tag < LoopTag::Vector) continue;
      const auto dots = [](const std::string& name) { return std::ranges::count(name, '.'); };
      refuse(
          statement.place,
          fmt::format("the loops '{}' and '{}' are both tagged {}{}", earlier->second, index, to_string(tag),
                      dots(index) == dots(earlier->second) ? "" : ", in a caller and in its callee"),
          "one is within the other, so give them different tags");
    }
  }
}

/// A loop that has a global barrier in it runs on the host. Its bounds are in the `known` integers.
std::vector<Step> cut_into_launches(const Nest& nest, Stretch body, std::size_t depth, const Names& known,
                                    std::vector<Launch>& launches) {
  std::vector<Step> steps;
  bool is_open = false;
  for (const Stretch child : children(nest, body, depth)) {
    const Statement& first = nest.statements[child.begin];
    if (std::ranges::count(nest.statements_in(child), Statement::Kind::GlobalBarrier, &Statement::kind) ==
        0) {
      if (!std::exchange(is_open, true)) {
        steps.push_back({launches.size()});
        launches.push_back({child, depth});
      }
      launches.back().statements.end = child.end;
      continue;
    }
    is_open = false;
    if (first.loops.size() == depth) continue;
    Step& loop = steps.emplace_back(Step{std::nullopt, first.loops[depth].index});
    if (const Set domain = domain_of(nest, child); !loop.index.empty() && !domain.empty()) {
      loop.first = domain.lowest(Affine::named(loop.index), known).or_else(0).expr(nest.assumptions);
      loop.last = domain.highest(Affine::named(loop.index), known).or_else(-1).expr(nest.assumptions);
    }
    loop.body = cut_into_launches(nest, child, depth + 1, joined(known, {loop.index}), launches);
  }
  return steps;
}

void insert_barriers(Nest& nest, std::vector<NewBarrier> barriers) {
  // From the back, so that positions hold; at one position, the outer barrier ends up first.
  std::ranges::sort(barriers, std::greater(), [](auto& b) { return std::pair(b.position, b.depth); });
  for (const auto& [position, depth, kind] : barriers) {
    const Statement& next = nest.statements[position];
    Statement barrier{kind, next.place};
    barrier.loops.assign(next.loops.begin(), next.loops.begin() + static_cast<std::ptrdiff_t>(depth));
    nest.statements.insert(nest.statements.begin() + static_cast<std::ptrdiff_t>(position), barrier);
  }
}

/// For a nest whose statements have moved, but stay in their launches.
void find_stretches(const Nest& nest, std::vector<Launch>& launches) {
  std::vector<Launch> fresh;
  cut_into_launches(nest, nest.all(), 0, nest.parameters, fresh);
  for (std::size_t i = 0; i < launches.size(); ++i) launches[i].statements = fresh.at(i).statements;
}

std::vector<NewBarrier> all_missing(const Nest& nest, const std::vector<Launch>& launches,
                                    bool between_groups) {
  std::vector<NewBarrier> all;
  for (const Launch& launch : launches)
    std::ranges::copy(missing_barriers(nest, launch, between_groups), std::back_inserter(all));
  return all;
}

}  // namespace

Set domain_of(const Nest& nest, Stretch stretch) {
  Set all = Set::nothing();
  for (const Statement& statement : nest.statements_in(stretch))
    if (!statement.is_barrier()) all = all | statement.domain;
  return all & nest.assumptions;
}

Schedule::Schedule(const Nest& original) {
  check_tags(original);
  const Scopes scopes = find_scopes(original);
  Nest parallel = original;
  for (Statement& statement : parallel.statements)
    std::erase_if(statement.loops,
                  [&](const Loop& loop) { return original.tag(loop.index) >= LoopTag::Vector; });
  check_order(parallel, scopes);

  // A new launch may move temporaries to global memory, where they can need yet another.
  for (;;) {
    nest = parallel;
    launches.clear();
    steps = cut_into_launches(nest, nest.all(), 0, nest.parameters, launches);
    place_temporaries(nest, scopes, launches);
    map_to_hardware(nest, launches);
    const std::vector<NewBarrier> barriers = all_missing(nest, launches, true);
    if (barriers.empty()) break;
    insert_barriers(parallel, barriers);
  }
  add_prefetches(nest, launches);
  find_stretches(nest, launches);
  insert_barriers(nest, all_missing(nest, launches, false));
  find_stretches(nest, launches);

  // Each statement does all lanes of a vector at once.
  for (Statement& statement : nest.statements)
    for (const std::string& index : statement.indices())
      if (nest.tag(index) == LoopTag::Vector && !statement.is_barrier())
        statement.loops.push_back(nest.new_loop(index));
}

}  // namespace opflow::loop
