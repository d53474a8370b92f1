// Outside a `for` block, a line can be read as a step of a loop, or as acting on whole arrays at once.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/read.hpp>

namespace opflow::loop {
namespace {

/// Like i*n + j, which is how a program lays out distinct entries by hand.
bool is_polynomial(const Expr& subscript) {
  using enum Function;
  return std::ranges::all_of(nodes_of(subscript), [](const Expr& e) {
    return !is_load(e) && (e.op() != Op::Pointwise ||
                           has(std::array{Negate, Add, Subtract, Multiply}, e.attribute().as<Function>()));
  });
}

bool may_follow(const Expr& access, const std::string& index) {
  return is_indirect(access) || has(integers_in(access), index);
}

/// Whether it has all conditions of the other line, and more.
bool is_deeper(const Line& line, const Line& other) {
  const auto [own, others] = std::ranges::mismatch(line.branches, other.branches);
  return own != line.branches.end() && others == other.branches.end();
}

/// Sets of pairs have the writer's iteration first, and the reader's primed.
class ReadCheck {
 public:
  ReadCheck(Nest& nest, const std::vector<Line>& lines) : nest_(nest), lines_(lines) {}

  void check(const Line& line, std::span<const Line> later_lines, std::size_t writer) {
    const Expr& target = nest_.statements[writer].target;
    // Those of reductions, conditions and callees are not the text's own.
    if (!is_load(target) || name_of(target).find_first_of("#.") != std::string::npos) return;
    check_own_line(line, writer);
    for (const Line& later : later_lines)
      for (const std::size_t user : later.statements.positions()) {
        for (const Use& read : reads_from(writer, user)) check_later_line(later, writer, user, read);
        // Where its condition fails, an assignment keeps the earlier line's value, as if it read that.
        if (nest_.statements[user].target == target && is_deeper(later, line))
          check_later_line(later, writer, user, store_of(nest_.statements[user]));
      }
  }

 private:
  std::vector<Use> reads_from(std::size_t writer, std::size_t reader) const {
    std::vector<Use> uses = uses_of(nest_.statements[reader], name_of(nest_.statements[writer].target));
    std::erase_if(uses, [](const Use& use) { return use.writes; });
    return uses;
  }

  std::span<const Loop> loops_to(std::size_t statement, std::size_t depth) const {
    return std::span(nest_.statements[statement].loops).first(depth + 1);
  }

  /// An indirect subscript that both have is taken to differ between iterations if it is a polynomial, or
  /// if both are in `one_line`, which then updates its own entry.
  Set pairs_of(std::size_t writer, const Use& read, const Line* one_line = nullptr) const {
    Set pairs = meeting(nest_, nest_.statements[writer], read);
    for (std::size_t axis = 0; const Expr& subscript : nest_.statements[writer].target.operands()) {
      if (subscript != read.access.operand(axis++) || affine(subscript)) continue;
      Names indices = integers_in(subscript);
      std::erase_if(indices, [&](const std::string& name) { return has(nest_.parameters, name); });
      if (one_line && indices.empty()) indices = indices_of(one_line->loops);
      if (one_line || is_polynomial(subscript)) pairs = pairs & agreeing(indices);
    }
    return pairs;
  }

  /// A recurrence computes an entry from finished ones. A line that also reads entries which it has yet to
  /// overwrite, or that only moves entries, may well be meant to read old values throughout.
  void check_own_line(const Line& line, std::size_t writer) {
    const Statement& writing = nest_.statements[writer];
    const bool only_moves = is_load(writing.value) && name_of(writing.value) == name_of(writing.target);
    std::vector<std::pair<Use, Set>> reads_new;
    Set doubtful = only_moves ? Set() : Set::nothing();
    for (const Use& read : own_reads(line, writer)) {
      Set pairs = pairs_of(writer, read, &line), carried = Set::nothing();
      // To copy an entry onto itself changes nothing.
      if (read.access == writing.value && !is_indirect(read.access)) pairs = pairs - touched(nest_, read);
      for (std::size_t depth = line.blocks; depth < line.loops.size(); ++depth) {
        const std::span<const Loop> loops = loops_to(writer, depth);
        if (!may_follow(writing.target, loops.back().index)) continue;
        const Set from_earlier = pairs & carried_by(loops);
        Set from_later = later_in(loops);
        // As in u[i] /= u[0], whose first iteration alone sees the old value.
        if (!from_earlier.empty() && !may_follow(read.access, loops.back().index))
          from_later = from_later | agreeing(indices_of(loops));
        carried = carried | from_earlier;
        doubtful = doubtful | (pairs & from_later).only(nest_.parameters);
      }
      reads_new.emplace_back(read, readers_in(nest_, carried, read));
    }
    // The call reports it, so that a race or a stencil's own complaint comes first.
    for (const auto& [read, iterations] : reads_new)
      if (const Set broken = iterations & doubtful; !broken.empty())
        nest_.requirements.push_back(
            {broken, read.access.place(),
             fmt::format("it is unclear whether '{}' is to read what earlier iterations have written",
                         text_of(read.access)),
             fmt::format("put the statement in a block 'for {}' if so; to read the old values, assign to "
                         "another array, and pass the same array for both",
                         implicit_indices(line)),
             true});
  }

  /// Those of the line and of its conditions, but for the entry that it updates.
  std::vector<Use> own_reads(const Line& line, std::size_t writer) const {
    std::vector<Use> all;
    for (const Line& other : lines_) {
      if (&other != &line && !line.is_branch_of(other)) continue;
      for (const std::size_t reader : other.statements.positions())
        if (nest_.shared_loops(reader, writer) >= line.loops.size())
          for (const Use& read : reads_from(writer, reader))
            if (read.access != nest_.statements[writer].target) all.push_back(read);
    }
    return all;
  }

  static std::string implicit_indices(const Line& line) {
    return fmt::to_string(fmt::join(indices_of(std::span(line.loops).subspan(line.blocks)), ", "));
  }

  /// The reader would see a value that the writer goes on to change, such as a partial sum.
  void check_later_line(const Line& line, std::size_t writer, std::size_t reader, const Use& read) {
    for (std::size_t depth = line.blocks; depth < nest_.shared_loops(writer, reader); ++depth) {
      const std::span<const Loop> loops = loops_to(writer, depth);
      const Set pairs = pairs_of(writer, read) & later_in(loops);
      if (pairs.empty() || is_scratch(writer, depth) || is_prefix(writer, reader, read, depth) ||
          is_cursor(reader, read, loops.back().index) || is_in_recurrence(writer, reader, depth))
        continue;
      nest_.require(
          {readers_in(nest_, pairs, read), read.access.place(),
           fmt::format("it is unclear whether '{}' is to be the value so far or the final one",
                       text_of(read.access)),
           fmt::format(
               "put both statements in a block 'for {}' for the value so far, or 'barrier' between "
               "them for the final one{}",
               implicit_indices(line),
               is_indirect(read.access)
                   ? fmt::format("; if its subscripts never meet, declare '{}: distinct'", read.variable())
                   : "")},
          nest_.statements[writer].domain & primed(nest_, read.domain) & later_in(loops));
    }
  }

  /// Whether each iteration of the loop fills the variable anew, for its own use.
  bool is_scratch(std::size_t writer, std::size_t depth) {
    const Expr& target = nest_.statements[writer].target;
    const auto [known, is_new] = scratch_.try_emplace({writer, depth});
    if (!is_new) return known->second;
    const std::string& name = name_of(target);
    const std::span<const Loop> loops = loops_to(writer, depth);
    const Stretch body = body_around(writer, depth);
    if (may_follow(target, loops.back().index) &&
        !(nest_.at(name).is_temporary && nest_.users(name).back() < body.end))
      return false;
    return known->second = exposed_reads(nest_, name, indices_of(loops), false, body).empty();
  }

  Stretch body_around(std::size_t statement, std::size_t depth) const {
    const std::vector<Stretch> all = children(nest_, nest_.all(), depth);
    return *std::ranges::find_if(all, [&](const Stretch& body) { return statement < body.end; });
  }

  /// As in s += a[i]; b[i] = s, which stores the running value after each of its updates.
  bool is_prefix(std::size_t writer, std::size_t reader, const Use& read, std::size_t depth) const {
    const Statement &writing = nest_.statements[writer], &reading = nest_.statements[reader];
    return reading.value == writing.target && read.access == writing.target &&
           !may_follow(writing.target, writing.loops[depth].index) && reading.loops == writing.loops;
  }

  /// As in k += 1; b[k] = a[i], where the final value would send all iterations to one entry.
  bool is_cursor(std::size_t reader, const Use& read, const std::string& index) const {
    const std::vector<Expr> subscripts = subscripts_of(nest_.statements[reader].target);
    return has(postorder(subscripts), read.access) && std::ranges::none_of(subscripts, [&](const Expr& e) {
             return has(integers_in(spelled(e)), index);
           });
  }

  /// Whether the reader also uses the value from before the update, or feeds the next update.
  bool is_in_recurrence(std::size_t writer, std::size_t reader, std::size_t depth) const {
    std::vector<std::size_t> body;
    for (const std::size_t i : body_around(writer, depth).positions())
      if (!nest_.statements[i].is_barrier()) body.push_back(i);
    const auto feeds = [&](std::size_t from, std::size_t to) {
      return std::ranges::any_of(reads_from(from, to), [&](const Use& read) {
        return from < to || (!(pairs_of(from, read) & carried_by(loops_to(from, depth))).empty());
      });
    };
    if (std::ranges::any_of(body, [&](std::size_t i) {
          return i < writer && nest_.statements[i].target != nest_.statements[writer].target &&
                 feeds(writer, i) && feeds(i, reader);
        }))
      return true;
    std::vector fed{reader};
    for (std::size_t next = 0; next < fed.size(); ++next)
      for (const std::size_t i : body)
        if (!has(fed, i) && feeds(fed[next], i)) fed.push_back(i);
    return has(fed, writer);
  }

  Nest& nest_;
  const std::vector<Line>& lines_;
  /// By writer and depth.
  std::map<std::pair<std::size_t, std::size_t>, bool> scratch_;
};

}  // namespace

void refuse_unclear_reads(Nest& nest, const std::vector<Line>& lines) {
  ReadCheck reads(nest, lines);
  for (auto line = lines.begin(); line != lines.end(); ++line)
    for (const std::size_t writer : line->statements.positions())
      reads.check(*line, {line + 1, lines.end()}, writer);
}

}  // namespace opflow::loop
