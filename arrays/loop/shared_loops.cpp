#include <opflow/arrays/loop/shared_loops.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/dependence.hpp>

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
  Set early = touched(nest, uses_of(writing).back()) & primed(nest, touched(nest, use));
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

class SharedLoops {
 public:
  SharedLoops(Nest& nest, const std::vector<Line>& lines, const std::vector<std::size_t>& starts)
      : nest_(nest), lines_(lines), starts_(starts) {}

  void end_early() {
    for (std::size_t user = 0; user < nest_.statements.size(); ++user)
      for (const Use& use : uses_of(nest_.statements[user]))
        for (std::size_t writer = 0; writer < starts_[line_of(user)]; ++writer)
          if (writes_array_of(writer, use) && nest_.statements[writer].target != use.access)
            if (const auto depth = overtaken_in(nest_, writer, user, use)) end_for(use, writer, user, *depth);
  }

  void refuse_feedback() {
    for (std::size_t reader = 0; reader < nest_.statements.size(); ++reader) {
      const std::size_t line = line_of(reader);
      if (line + 1 == lines_.size()) break;
      for (std::size_t depth = lines_[line].blocks; depth < lines_[line].loops.size(); ++depth)
        for (const Feedback& feedback : feedback_to(reader, starts_[line + 1], depth))
          if (!feedback.is_meant) nest_.require(feedback.against, feedback.reached);
    }
  }

 private:
  std::size_t line_of(std::size_t statement) const {
    return std::ranges::upper_bound(starts_, statement) - starts_.begin() - 1;
  }

  bool writes_array_of(std::size_t statement, const Use& use) const {
    const Expr& target = nest_.statements[statement].target;
    return is_load(target) && name_of(target) == use.variable();
  }

  void end_for(const Use& use, std::size_t writer, std::size_t user, std::size_t depth) {
    const std::size_t line = line_of(user), cut = starts_[line];
    // Only a plain read is sure to want the later value.
    const bool is_sure =
        !use.writes && !is_indirect(use.access) && !is_indirect(nest_.statements[writer].target);
    if (depth < lines_[line].blocks) {
      // A block means what it says, unless that is to read what nothing has written.
      if (is_sure && nest_.at(use.variable()).is_temporary &&
          !exposed_reads(nest_, use.variable(), {}, true).empty())
        cut_loops(nest_, cut, depth);
      return;
    }
    for (std::size_t reader = 0; reader < cut; ++reader)
      for (const Feedback& feedback : feedback_to(reader, cut, depth))
        if (feedback.is_meant || !is_sure) nest_.require(feedback.against, feedback.reached);
    cut_loops(nest_, cut, depth);
  }

  /// From the statements that begin at `from`, through the loop at `depth`.
  std::vector<Feedback> feedback_to(std::size_t reader, std::size_t from, std::size_t depth) const {
    std::vector<Feedback> all;
    for (const Use& read : uses_of(nest_.statements[reader]))
      for (std::size_t writer = from; writer < nest_.statements.size() && !read.writes; ++writer)
        if (writes_array_of(writer, read) && nest_.shared_loops(reader, writer) > depth)
          all.push_back(feedback(read, reader, writer, depth));
    return all;
  }

  Feedback feedback(const Use& read, std::size_t reader, std::size_t writer, std::size_t depth) const {
    const Statement& writing = nest_.statements[writer];
    const std::string& index = writing.loops[depth].index;
    const Set reached =
        writing.domain & primed(nest_, read.domain) & carried_by(std::span(writing.loops).first(depth + 1));
    const Set pairs = reached & touched(nest_, uses_of(writing).back()) & primed(nest_, touched(nest_, read));
    const bool is_running = writing.target == read.access ||
                            !(has(integers_in(writing.target), index) || is_indirect(writing.target));
    const bool is_own_test = std::ranges::count(lines_[line_of(writer)].branches,
                                                lines_[line_of(reader)].number, &Line::Branch::test) > 0;
    return {{readers_in(nest_, pairs, read), read.access.place(),
             fmt::format("it is unclear whether '{}' is to read what a later statement has written",
                         text_of(read.access)),
             fmt::format("put both in a block 'for {}' for a recurrence, or 'barrier' between them to read "
                         "all old values first",
                         index)},
            reached,
            is_running || is_own_test};
  }

  Nest& nest_;
  const std::vector<Line>& lines_;
  const std::vector<std::size_t>& starts_;
};

}  // namespace

void settle_shared_loops(Nest& nest, const std::vector<Line>& lines, const std::vector<std::size_t>& starts) {
  SharedLoops loops(nest, lines, starts);
  loops.end_early();
  loops.refuse_feedback();
}

}  // namespace opflow::loop
