// A prefetch copies a box of an array to a tile in local memory, and its readers use the tile.
#include <ranges>

#include <fmt/core.h>

#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/extents.hpp>
#include <opflow/arrays/loop/schedule.hpp>

namespace opflow::loop {
namespace {

constexpr std::int64_t kLargestTile = 1 << 20;
constexpr std::int64_t kWidestHalo = 64;

/// Reads that one tile serves.
struct Readers {
  /// The loops around the copy.
  std::vector<Loop> loops;
  const Launch* launch;
  std::vector<std::pair<std::size_t, Use>> reads;
};

bool can_use_tile(const Nest& nest, const Use& use) {
  for (std::size_t axis = 0; axis < use.access.operands().size(); ++axis) {
    const auto beyond = out_of_bounds(nest, use, axis);
    if (!beyond || (!use.is_certain && !beyond->empty())) return false;
  }
  return true;
}

/// Up to the first loop that the tile covers, and no further in than the read needs.
std::vector<Loop> loops_around(const Statement& statement, const Launch& launch, const Prefetch& prefetch,
                               const Use& read) {
  std::vector<Loop> loops = statement.loops;
  loops.erase(std::find_if(loops.begin() + static_cast<std::ptrdiff_t>(launch.depth), loops.end(),
                           [&](const Loop& loop) { return has(prefetch.loops, loop.index); }),
              loops.end());
  const Names needed = integers_in(read.access);
  while (loops.size() > launch.depth && !has(needed, loops.back().index)) loops.pop_back();
  return loops;
}

/// Reads share a tile if they stay close together, as those of a stencil do, and a[i] and a[j] do not.
bool are_close(const Use& a, const Use& b) {
  for (std::size_t axis = 0; axis < a.access.operands().size(); ++axis) {
    const auto apart = Set().range(*affine(a.access.operand(axis)) - *affine(b.access.operand(axis)));
    if (!apart || std::max(-apart->first, apart->last) > kWidestHalo) return false;
  }
  return true;
}

std::vector<Readers> find_readers(const Nest& nest, const std::vector<Launch>& launches,
                                  const Prefetch& prefetch) {
  std::vector<Readers> all;
  for (const Launch& launch : launches)
    for (const std::size_t i : launch.statements.positions()) {
      const Statement& statement = nest.statements[i];
      const auto is_listed = [&](const std::string& index) { return has(prefetch.loops, index); };
      if (!prefetch.loops.empty() && std::ranges::none_of(statement.indices(), is_listed)) continue;
      for (const Use& read : uses_of(statement, prefetch.array)) {
        if (read.writes || !can_use_tile(nest, read)) continue;
        const std::vector<Loop> loops = loops_around(statement, launch, prefetch, read);
        const auto same = std::ranges::find_if(all, [&](const Readers& others) {
          const auto& [position, first] = others.reads.front();
          return others.launch == &launch && others.loops == loops &&
                 nest.shared_loops(position, i) >= loops.size() && are_close(first, read);
        });
        (same == all.end() ? all.emplace_back(Readers{loops, &launch}) : *same).reads.emplace_back(i, read);
      }
    }
  return all;
}

std::vector<Window> box_of(const Nest& nest, const Variable& array, const Readers& readers,
                           const Names& known) {
  std::vector<Window> box;
  const Names kept = joined(known, {"@0"});
  std::int64_t entries = 1;
  for (int axis = 0; axis < array.rank(); ++axis) {
    Set reached = Set::nothing();
    for (const auto& [position, read] : readers.reads)
      reached =
          reached |
          (read.domain & nest.assumptions & same(entry_on(0), *affine(read.access.operand(axis)))).only(kept);
    const auto window = window_of(reached, entry_on(0), known);
    if (!window || window->size > kLargestTile / entries)
      refuse(nest.statements[readers.reads.front().first].place,
             fmt::format("the part of '{}' to prefetch has no small bound along axis {}", array.name, axis),
             "split the loops that it covers and name their inner parts; reorder() puts those innermost");
    entries *= box.emplace_back(*window).size;
  }
  return box;
}

/// Work-items that read down a column of an even width would meet in the same banks.
bool needs_padding(const Nest& nest, const Readers& readers, const std::vector<Window>& box) {
  return box.back().size % 2 == 0 && box.back().size > 2 &&
         std::ranges::any_of(readers.reads, [&](const auto& read) {
           Use row = read.second;
           row.access = load("", {row.access.operands().begin(), row.access.operands().end() - 1});
           return moves_with(nest, row, position_on(LoopTag::Local0));
         });
}

/// Gives the copying statement, and points the readers to the tile.
Statement add_tile(Nest& nest, const Variable& array, const Readers& readers) {
  Names known = joined(nest.parameters, indices_of(readers.loops));
  for (const LoopTag axis : kGroupAxes) known.push_back(position_on(axis));
  const std::vector<Window> box = box_of(nest, array, readers, known);

  Statement copy{.place = nest.statements[readers.reads.front().first].place,
                 .domain = Set::nothing(),
                 .loops = readers.loops};
  for (const auto& [position, read] : readers.reads) copy.domain = copy.domain | read.domain.only(known);
  Variable& tile = nest.add_temporary(array.name + ".tile", copy.place);
  tile.memory = code::Memory::Local;
  tile.extents.emplace();
  std::vector<Expr> origin, within_tile, within_array;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const std::string index = fmt::format("$tile{}", axis);
    copy.spread.emplace_back(index, box[axis].size);
    tile.extents->emplace_back(box[axis].size +
                               (axis + 1 == array.rank() && needs_padding(nest, readers, box)));
    origin.push_back(box[axis].first.expr({}));
    within_tile.push_back(integer(index));
    within_array.push_back(origin.back() + integer(index));
    copy.domain = copy.domain & Set::between(0, Affine::named(index), box[axis].size - 1) &
                  Set::between(0, *affine(within_array.back()), *affine(array.extents->at(axis)) - 1);
  }
  copy.target = load(tile.name, within_tile);
  copy.value = load(array.name, within_array);
  copy.instances = copy.domain;
  for (int axis = 0; axis < array.rank(); ++axis)
    copy.instances = copy.instances.with(copy.spread[axis].first,
                                         Affine::named(fmt::format("entry{}", axis)) - box[axis].first);

  for (const auto& [position, read] : readers.reads) {
    std::vector<Expr> subscripts = subscripts_of(read.access);
    for (int axis = 0; axis < array.rank(); ++axis)
      subscripts[axis] = (*affine(subscripts[axis]) - box[axis].first).expr({});
    const Expr from = read.access, to = load(tile.name, subscripts, from.place());
    nest.statements[position].rewrite_loads([&](const Expr& e) { return e == from ? to : e; });
  }
  return copy;
}

}  // namespace

void add_prefetches(Nest& nest, const std::vector<Launch>& launches) {
  std::multimap<std::pair<std::size_t, std::size_t>, Statement> copies;
  Names done;
  for (const Prefetch& prefetch : nest.prefetches) {
    const Variable array = nest.at(prefetch.array);
    const std::vector<Readers> all = find_readers(nest, launches, prefetch);
    if (all.empty() && !has(done, array.name))
      refuse(nest.place, fmt::format("there is no read of '{}' to prefetch", array.name),
             "name loops that it is read in; indirect subscripts cannot be prefetched");
    done.push_back(array.name);
    for (const Readers& readers : all) {
      for (const Statement& s : nest.statements_in(readers.launch->statements))
        if (s.writes(array.name))
          refuse(s.place, fmt::format("'{}' is prefetched, but this statement writes it", array.name),
                 "write to another array, or put 'barrier global' between the write and the reads");
      const std::size_t position = start_of_child(nest, readers.reads.front().first, readers.loops.size());
      copies.emplace(std::pair(position, readers.loops.size()), add_tile(nest, array, readers));
    }
  }
  for (const auto& [where, copy] : copies | std::views::reverse)
    nest.statements.insert(nest.statements.begin() + static_cast<std::ptrdiff_t>(where.first), copy);
}

}  // namespace opflow::loop
