// Lines share loops that the text does not ask for. That must not change what they seem to compute.
#include <fmt/core.h>

#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/read.hpp>

namespace opflow::loop {
namespace {

/// The outermost shared loop in which `use` comes too early for the writer. An indirect subscript may be
/// anything, but one that both have means the entry of their own iteration.
std::optional<std::size_t> overtaken_in(const Nest& nest, std::size_t writer, std::size_t user,
                                        const Use& use) {
  const Statement& writing = nest.statements[writer];
  for (std::size_t axis = 0; axis < use.access.operands().size(); ++axis)
    if (const Expr& subscript = use.access.operand(axis);
        subscript == writing.target.operand(axis) && !affine(subscript))
      return std::nullopt;
  Set early = meeting(nest, writing, use);
  if (!is_indirect(writing.target))
    early = early - (early & precedes(nest, writer, user, &Statement::loops)).without(writing.indices());
  for (std::size_t depth = 0; depth < nest.shared_loops(writer, user); ++depth) {
    const Set later = later_in(std::span(writing.loops).first(depth + 1));
    if (has(integers_in(writing.target), writing.loops[depth].index) && !(early & later).empty())
      return depth;
  }
  return std::nullopt;
}

void cut_loops(Nest& nest, std::size_t from, std::size_t depth) {
  std::map<int, int> new_ids;
  const Loop cut = nest.statements[from].loops[depth];
  for (Statement& statement : std::span(nest.statements).subspan(from)) {
    if (!has(statement.loops, cut)) break;
    for (Loop& loop : std::span(statement.loops).subspan(depth))
      loop.id = new_ids.emplace(loop.id, ++nest.loop_count).first->second;
    for (Loop& loop : std::span(statement.written).subspan(depth)) loop.id = new_ids.at(loop.id);
  }
}

/// A read of what a later line has written in an earlier iteration.
struct Feedback {
  Requirement against;
  /// The pairs of iterations that the loop has.
  Set reached;
  /// Whether it can only be meant so: it is a running value, or an `if` sees what its own block has done.
  bool is_meant;
};

const Line& line_with(const std::vector<Line>& lines, std::size_t statement) {
  return *std::ranges::partition_point(lines,
                                       [&](const Line& line) { return line.statements.end <= statement; });
}

Feedback feedback_of(const Nest& nest, const std::vector<Line>& lines, const Use& read, std::size_t reader,
                     std::size_t writer, std::size_t depth) {
  const Statement& writing = nest.statements[writer];
  const std::string& index = writing.loops[depth].index;
  const Set reached =
      writing.domain & primed(nest, read.domain) & carried_by(std::span(writing.loops).first(depth + 1));
  const bool is_running = writing.target == read.access ||
                          !(has(integers_in(writing.target), index) || is_indirect(writing.target));
  return {{readers_in(nest, reached & meeting(nest, writing, read), read), read.access.place(),
           fmt::format("it is unclear whether '{}' is to read what a later statement has written",
                       text_of(read.access)),
           fmt::format("put both in a block 'for {}' for a recurrence, or 'barrier' between them to read "
                       "all old values first",
                       index)},
          reached,
          is_running || line_with(lines, writer).is_branch_of(line_with(lines, reader))};
}

/// From the statements that begin at `from`, through the loop at `depth`.
std::vector<Feedback> feedback_to(const Nest& nest, const std::vector<Line>& lines, std::size_t reader,
                                  std::size_t from, std::size_t depth) {
  std::vector<Feedback> all;
  for (const Use& read : uses_of(nest.statements[reader]))
    for (std::size_t writer = from; writer < nest.statements.size() && !read.writes; ++writer)
      if (nest.statements[writer].writes(read.variable()) && nest.shared_loops(reader, writer) > depth)
        all.push_back(feedback_of(nest, lines, read, reader, writer, depth));
  return all;
}

/// Ends the loop at `depth` before the line, whose `use` comes too early for the writer.
void end_early(Nest& nest, const std::vector<Line>& lines, const Line& line, const Use& use,
               std::size_t writer, std::size_t depth) {
  const std::size_t cut = line.statements.begin;
  // Only a plain read is sure to want the later value.
  const bool is_sure =
      !use.writes && !is_indirect(use.access) && !is_indirect(nest.statements[writer].target);
  if (depth < line.blocks) {
    // A block means what it says, unless that is to read what nothing has written.
    if (is_sure && nest.at(use.variable()).is_temporary &&
        !exposed_reads(nest, use.variable(), {}, true).empty())
      cut_loops(nest, cut, depth);
    return;
  }
  for (std::size_t reader = 0; reader < cut; ++reader)
    for (const Feedback& feedback : feedback_to(nest, lines, reader, cut, depth))
      if (feedback.is_meant || !is_sure) nest.require(feedback.against, feedback.reached);
  cut_loops(nest, cut, depth);
}

}  // namespace

void settle_shared_loops(Nest& nest, const std::vector<Line>& lines) {
  for (const Line& line : lines)
    for (const std::size_t user : line.statements.positions())
      for (const Use& use : uses_of(nest.statements[user]))
        for (std::size_t writer = 0; writer < line.statements.begin; ++writer) {
          const Statement& writing = nest.statements[writer];
          if (!writing.writes(use.variable()) || writing.target == use.access) continue;
          if (const auto depth = overtaken_in(nest, writer, user, use))
            end_early(nest, lines, line, use, writer, *depth);
        }
  for (const Line& line : std::span(lines).first(lines.size() - 1))
    for (const std::size_t reader : line.statements.positions())
      for (std::size_t depth = line.blocks; depth < line.loops.size(); ++depth)
        for (const Feedback& feedback : feedback_to(nest, lines, reader, line.statements.end, depth))
          if (!feedback.is_meant) nest.require(feedback.against, feedback.reached);
}

}  // namespace opflow::loop
