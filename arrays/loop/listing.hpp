// The text of a kernel's declarations and statements, parsed but not yet understood. A name without
// subscripts is an integer here, whatever it turns out to be.
#pragma once

#include <opflow/arrays/loop/nest.hpp>

namespace opflow::loop {

struct Line {
  enum class Kind : std::uint8_t { Assignment, Call, Test, Barrier, GlobalBarrier };
  /// An enclosing `if`, by the number of its Test.
  struct Branch {
    int test;
    bool is_else;
    bool operator==(const Branch&) const = default;
  };

  Kind kind = Kind::Assignment;
  Place place;
  /// In the order of the text.
  int number = 0;
  std::vector<Expr> targets;
  /// One, or the arguments of a call with their keywords, which may be empty.
  std::vector<Expr> values;
  Names keywords;
  std::string callee;
  /// The enclosing `for` blocks. Later, all its loops.
  std::vector<Loop> loops;
  /// How many of those are blocks.
  std::size_t blocks = 0;
  std::vector<Branch> branches;
  /// Those of the nest that it has become.
  Stretch statements;

  std::string id;
  Names after;
  bool is_inlined = false;
  bool packs_all = false;
  Names packed;

  bool is_branch_of(const Line& test) const {
    return std::ranges::count(branches, test.number, &Branch::test) > 0;
  }
};

struct Listing {
  Listing(std::string_view text, const Names& indices, const Names& callees, const Place& place);

  std::vector<Variable> declared;
  Names parameters;
  /// Those that a `let` assigns.
  Names temporaries;
  std::vector<Line> lines;
  int loop_count = 0;
};

inline bool is_loop_reduction(const Expr& e) { return e.op() == Op::LoopReduction; }
inline bool is_sweep(const Expr& e) { return e.op() == Op::Sweep; }
inline bool is_slice(const Expr& e) { return e.op() == Op::Slice; }
inline const Expr& without_sweep(const Expr& e) { return is_sweep(e) ? e.operand(0) : e; }

}  // namespace opflow::loop
