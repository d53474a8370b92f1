// A loop kernel: statements in loops, and the variables that they use.
#pragma once

#include <ranges>

#include <opflow/arrays/loop/index_expr.hpp>
#include <opflow/arrays/loop/loop_tag.hpp>
#include <opflow/core/kernel/code.hpp>

namespace opflow::loop {

struct Variable {
  std::string name;
  Place place;
  bool is_temporary = false;
  /// As declared. Scheduling settles that of every temporary.
  std::optional<code::Memory> memory;
  std::optional<DType> dtype;
  /// Of a short vector.
  std::optional<Shape> entry;
  /// In the parameters. Reading the kernel infers those that are not declared.
  std::optional<std::vector<Expr>> extents;
  bool has_inferred_extents = false;
  /// By axis, what a callee takes for the extent where it is passed all of it.
  std::map<std::size_t, Expr> adopted;
  bool streams = false;
  // Promises about the subscripts that are not affine: they are in bounds, and differ between iterations.
  bool is_unchecked = false;
  bool is_distinct = false;
  /// Whether it holds a sum, in which whole numbers are 64 bits wide.
  bool is_sum = false;
  /// Whether statements of the text make it grow from one iteration to the next.
  bool is_running = false;

  int rank() const { return static_cast<int>(extents->size()); }
};

/// Neighbouring statements share the leading loops that are equal.
struct Loop {
  /// Empty for the body of a kernel that is called and not inlined.
  std::string index;
  int id = 0;
  std::string callee = {};
  bool operator==(const Loop&) const = default;
};

Names indices_of(std::span<const Loop> loops);

struct Statement {
  enum class Kind : std::uint8_t { Assignment, LocalBarrier, GroupBarrier, GlobalBarrier };

  Kind kind = Kind::Assignment;
  Place place;
  Expr target = 0;
  Expr value = 0;
  /// Those that are not affine. The others are part of the domain.
  std::vector<Expr> conditions;
  Set domain;
  /// The domain before any loop was split, which is easier to count.
  Set instances;
  /// From the outside in: as they run, and as they were written, which gives the kernel its meaning.
  std::vector<Loop> loops;
  std::vector<Loop> written;
  /// Whether it starts a reduction, and so says nothing about a dtype.
  bool is_neutral = false;
  /// Of a prefetch: indices with their extents, over whose values the group's work-items spread.
  std::vector<std::pair<std::string, int>> spread;

  bool is_barrier() const { return kind != Kind::Assignment; }
  bool writes(const std::string& variable) const { return is_load(target, variable); }
  /// Those of the loops as they were written.
  Names indices() const { return indices_of(written); }
  void rewrite(const std::function<Expr(const Expr&)>& change);
  /// Applies `change` to each load, after those in its subscripts.
  void rewrite_loads(const std::function<Expr(const Expr&)>& change);
  /// Puts an affine expression in the place of an integer, except in `instances`.
  void substitute(const std::string& name, const Expr& replacement);
};

/// A load or a store of a statement.
struct Use {
  Expr access;
  bool writes = false;
  /// From where(), `and` and `or`. It happens only if all of them hold.
  std::vector<Expr> conditions;
  /// How many of those are the statement's own. They come first.
  std::size_t own_conditions = 0;
  /// The part of the statement's domain that the affine conditions leave.
  Set domain;
  /// Whether it happens at each point of that.
  bool is_certain = true;

  const std::string& variable() const { return name_of(access); }
};

/// In the order of evaluation, so the store is last.
std::vector<Use> uses_of(const Statement& statement);
std::vector<Use> uses_of(const Statement& statement, const std::string& variable);
inline Use store_of(const Statement& statement) { return uses_of(statement).back(); }
/// The names of those that it uses, in the same order.
Names variables_of(const Statement& statement);
bool uses_indirectly(const Statement& statement, const std::string& variable);
/// `condition` as a list of conditions that must all hold.
std::vector<Expr> conjuncts(const Expr& condition);
/// When `e` needs its operand at `position`, in terms of its `first` one. None if it always does.
std::optional<Expr> needed_if(const Expr& e, const Expr& first, std::size_t position);

/// What each call checks of its parameters.
struct Requirement {
  /// In the parameters and some indices.
  Set broken;
  Place place;
  std::string cause;
  std::string fix;
  /// Whether only a call reports it, even if every call must.
  bool waits_for_call = false;

  [[noreturn]] void fail(const Set& within) const;
};

struct Prefetch {
  std::string array;
  Names loops;
};

/// Consecutive statements.
struct Stretch {
  std::size_t begin = 0;
  std::size_t end = 0;
  auto positions() const { return std::views::iota(begin, end); }
};

struct Nest {
  Place place;
  Names parameters;
  LoopParameters fixed;
  Set assumptions;
  std::vector<Variable> variables;
  std::vector<Statement> statements;
  std::map<std::string, LoopTag> tags;
  std::vector<Prefetch> prefetches;
  std::vector<Requirement> requirements;
  int loop_count = 0;

  const Variable* find(const std::string& name) const;
  Variable* find(const std::string& name);
  const Variable& at(const std::string& name) const { return *find(name); }
  /// Adds a temporary whose name starts with `hint`, and which no text can name.
  Variable& add_temporary(const std::string& hint, const Place& where);
  Loop new_loop(const std::string& index) { return {index, ++loop_count}; }

  /// Throws at once if it is broken whenever any of `reached` runs.
  void require(const Requirement& requirement, const Set& reached);

  Stretch all() const { return {0, statements.size()}; }
  std::span<const Statement> statements_in(Stretch stretch) const {
    return std::span(statements).subspan(stretch.begin, stretch.end - stretch.begin);
  }
  LoopTag tag(const std::string& index) const;
  Names indices() const;
  bool writes(const std::string& variable) const;
  /// Positions of the statements that read or write it.
  std::vector<std::size_t> users(const std::string& variable) const;
  std::vector<Use> uses(const std::string& variable) const;
  /// How many loops two statements share. They share them with all between.
  std::size_t shared_loops(std::size_t a, std::size_t b,
                           std::vector<Loop> Statement::* order = &Statement::loops) const;
};

/// What a body within `depth` loops consists of: single statements, and further loops.
std::vector<Stretch> children(const Nest& nest, Stretch body, std::size_t depth);
/// Where the one of those begins that has the statement.
std::size_t start_of_child(const Nest& nest, std::size_t statement, std::size_t depth);

constexpr bool is_group(LoopTag tag) { return tag >= LoopTag::Group0 && tag <= LoopTag::Group2; }
constexpr bool is_local(LoopTag tag) { return tag >= LoopTag::Local0; }
constexpr int axis_of(LoopTag tag) { return (static_cast<int>(tag) - static_cast<int>(LoopTag::Group0)) % 3; }
/// "Local0". For a hardware axis, "$" and this is the integer that holds the position along it.
std::string to_string(LoopTag tag);
inline std::string position_on(LoopTag axis) { return "$" + to_string(axis); }
inline constexpr std::array kGroupAxes{LoopTag::Group0, LoopTag::Group1, LoopTag::Group2};
inline constexpr std::array kLocalAxes{LoopTag::Local0, LoopTag::Local1, LoopTag::Local2};

/// As a declaration has it.
std::string word_for(code::Memory memory);

[[noreturn]] void refuse(const Place& place, std::string_view cause, std::string_view fix);
/// Refuses a name that is not `known`. `what` is its kind, such as "loop".
void check_among(const Place& place, std::string_view what, const std::string& name, const Names& known);

/// For people to read.
std::string to_string(const Nest& nest);

}  // namespace opflow::loop
