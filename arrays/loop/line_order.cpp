// From the lines of a kernel's text to their order and their loops.
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/arrays/loop/read.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::loop {
namespace {

const std::string& assigned(const Expr& target) { return name_of(without_sweep(target)); }

bool must_keep_order(const Line& a, const Line& b) {
  const auto affects = [](const Line& writer, const Line& other) {
    return writer.kind >= Line::Kind::Barrier || std::ranges::any_of(writer.targets, [&](const Expr& target) {
             return has(loaded_in(other.values), assigned(target)) ||
                    has(loaded_in(other.targets), assigned(target));
           });
  };
  return affects(a, b) || affects(b, a);
}

/// For each line, those that come before it.
using Prerequisites = std::vector<std::set<std::size_t>>;

/// Appends `line` to `order`, behind all that it needs.
void list_line(const Prerequisites& before, std::size_t line, std::vector<std::size_t>& order) {
  if (has(order, line)) return;
  for (const std::size_t earlier : before[line]) list_line(before, earlier, order);
  order.push_back(line);
}

/// Unless that makes a cycle.
bool put_before(Prerequisites& before, std::size_t first, std::size_t second) {
  std::vector<std::size_t> needed;
  list_line(before, first, needed);
  if (!has(needed, second)) before[second].insert(first);
  return !has(needed, second);
}

/// Those that no reduction or sweep binds, which are added to `bound`.
Names free_integers(const Expr& root, Names& bound) {
  std::unordered_map<Expr, Names> free;
  for (const Expr& e : nodes_of(root)) {
    Names& own = free[e];
    if (e.op() == Op::Input) own = {name_of(e)};
    for (const Expr& operand : e.operands()) add_names(own, free.at(operand));
    if (!is_loop_reduction(e) && !is_sweep(e)) continue;
    for (const Expr& index : e.operands().subspan(1)) {
      std::erase(own, name_of(index));
      add_names(bound, {name_of(index)});
    }
  }
  return free.at(root);
}

struct Needs {
  /// Beyond the line's `for` blocks.
  Names indices;
  Names bound;
};

/// A temporary differs along the loops that all its writers are in, and that their subscripts leave out.
Names indices_behind(const std::string& temporary, const std::vector<Line>& lines,
                     const std::vector<Needs>& needs) {
  std::optional<Names> common;
  for (std::size_t i = 0; i < lines.size(); ++i)
    for (const Expr& target : lines[i].targets) {
      if (assigned(target) != temporary) continue;
      if (!common) common = needs[i].indices;
      std::erase_if(*common, [&](auto& index) {
        return !has(needs[i].indices, index) || has(integers_in(target), index);
      });
    }
  return common.value_or(Names{});
}

/// Whether they assign to the same entry in the two branches of an `if`, and so must be in the same loops.
bool are_alternatives(const Line& a, const Line& b) {
  const auto [left, right] = std::ranges::mismatch(a.branches, b.branches);
  return a.targets == b.targets && !a.targets.empty() && left != a.branches.end() &&
         right != b.branches.end() && left->test == right->test;
}

std::vector<Needs> needs_of(const std::vector<Line>& lines, const Names& indices, const Nest& nest) {
  std::vector<Needs> needs(lines.size());
  std::map<int, std::size_t> positions;
  for (std::size_t i = 0; i < lines.size(); ++i) positions[lines[i].number] = i;
  for (bool grew = true; std::exchange(grew, false);)
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const Line& line = lines[i];
      if (line.kind >= Line::Kind::Barrier) continue;
      Names own, inherited;
      for (const auto* list : {&line.targets, &line.values})
        for (const Expr& e : *list) add_names(own, free_integers(e, needs[i].bound));
      for (const Line::Branch& branch : line.branches)
        add_names(own, needs[positions.at(branch.test)].indices);
      for (std::size_t other = 0; other < lines.size(); ++other)
        if (are_alternatives(line, lines[other])) add_names(inherited, needs[other].indices);
      Names read = loaded_in(line.values);
      for (const Expr& target : line.targets) add_names(read, loaded_in(subscripts_of(target)));
      for (const std::string& name : read)
        if (nest.at(name).is_temporary) add_names(inherited, indices_behind(name, lines, needs));
      for (const std::string& index : indices)
        if ((has(own, index) || (has(inherited, index) && !has(needs[i].bound, index))) &&
            !has(needs[i].indices, index) && !has(indices_of(line.loops), index)) {
          needs[i].indices.push_back(index);
          grew = true;
        }
    }
  return needs;
}

/// Of the lines' common loops, the one that most of them share goes outermost.
void nest_body(std::span<Line> lines, std::span<Needs> needs, std::size_t depth, const Names& indices,
               Nest& nest) {
  while (!lines.empty()) {
    const auto run = [&](const auto& joins) {
      std::size_t count = 0;
      while (count < lines.size() && joins(lines[count].loops, needs[count].indices)) ++count;
      return count;
    };
    std::size_t count = run([&](const std::vector<Loop>& loops, const Names&) {
      return loops.size() > depth && loops[depth] == lines[0].loops[depth];
    });
    if (count == 0 && !needs[0].indices.empty()) {
      const auto sharing = [&](const std::string& index) {
        return run([&](const std::vector<Loop>& loops, const Names& left) {
          return loops.size() == depth && has(left, index);
        });
      };
      const Loop loop = nest.new_loop(std::ranges::max(indices, {}, sharing));
      count = sharing(loop.index);
      for (std::size_t i = 0; i < count; ++i) {
        lines[i].loops.push_back(loop);
        std::erase(needs[i].indices, loop.index);
      }
    }
    if (count > 0) nest_body(lines.first(count), needs.first(count), depth + 1, indices, nest);
    lines = lines.subspan(std::max<std::size_t>(count, 1));
    needs = needs.last(lines.size());
  }
}

}  // namespace

void sort_lines(std::vector<Line>& lines) {
  Names ids;
  for (const Line& line : lines) {
    if (has(ids, line.id))
      refuse(line.place, fmt::format("the id '{}' is taken", line.id), "give each its own");
    if (!line.id.empty()) ids.push_back(line.id);
  }
  if (std::ranges::all_of(lines, [](const Line& line) { return line.after.empty(); })) return;
  Prerequisites graph(lines.size());
  for (const Line& line : lines)
    for (const Line::Branch& branch : line.branches) put_before(graph, branch.test, line.number);
  for (const Line& line : lines)
    for (const std::string& id : line.after) {
      if (!has(ids, id))
        refuse(line.place, fmt::format("no statement has the id '{}'", id), suggest(id, ids));
      if (!put_before(graph, std::ranges::find(lines, id, &Line::id)->number, line.number))
        refuse(line.place, fmt::format("after={} closes a cycle of dependencies", id), "remove one of them");
    }
  for (std::size_t second = 0; second < lines.size(); ++second)
    for (std::size_t first = 0; first < second; ++first)
      if (must_keep_order(lines[first], lines[second])) put_before(graph, first, second);
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < lines.size(); ++i) list_line(graph, i, order);
  const std::vector<Line> unsorted = lines;
  for (std::size_t i = 0; i < lines.size(); ++i) lines[i] = unsorted[order[i]];
}

void nest_lines(std::vector<Line>& lines, const Names& indices, Nest& nest) {
  std::vector<Needs> needs = needs_of(lines, indices, nest);
  nest_body(lines, needs, 0, indices, nest);
}

}  // namespace opflow::loop
