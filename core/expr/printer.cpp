// Expressions as text: in full for the parser, and abbreviated for messages.
#include <algorithm>
#include <ranges>
#include <unordered_map>

#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/lexer.hpp>
#include <opflow/core/expr/notation.hpp>

namespace opflow {
namespace {

using namespace syntax;

class Printer {
 public:
  explicit Printer(const Expr& e) : root_(visible(e, Reader::Parser)), nodes_(postorder({&root_, 1})) {
    count_uses();
  }

  std::string print() {
    int definitions = 0;
    for (const Expr& e : nodes_) {
      const auto found = entries_.find(e);
      if (found == entries_.end()) continue;
      Entry& entry = found->second;
      measure(entry);
      if (e == root_ || !deserves_a_name(entry)) continue;
      const std::string label = '$' + std::to_string(++definitions);
      text_ += label + " = ";
      write(entry);
      text_ += "; ";
      entry = {.notation = {Precedence::Atom, {{label}}}, .length = label.size()};
    }
    write(entries_.at(root_));
    return std::move(text_);
  }

 private:
  /// A node that shows in the text.
  struct Entry {
    Notation notation;
    int uses = 0;
    /// Of the text with all its operands, but for parentheses.
    std::size_t length = 0;
    int nesting = 0;
  };

  void count_uses() {
    entries_.try_emplace(root_);
    for (const Expr& e : nodes_ | std::views::reverse) {
      if (!entries_.contains(e)) continue;
      const Notation& notation = entries_.at(e).notation = notation_of(e, Reader::Parser);
      for (const Piece& piece : notation.pieces)
        if (piece.operand) ++entries_[*piece.operand].uses;
    }
  }

  bool is_grouped(const Piece& piece) const {
    return piece.operand && entries_.at(*piece.operand).notation.precedence < piece.loosest;
  }

  void measure(Entry& entry) const {
    for (const Piece& piece : entry.notation.pieces) {
      entry.length += piece.text.size();
      if (!piece.operand) continue;
      const Entry& operand = entries_.at(*piece.operand);
      entry.length += operand.length;
      // The parser reads a left operand in a loop, and recurses for the others and for parentheses.
      const int recursions = (piece.text.empty() ? 0 : 1) + (is_grouped(piece) ? 1 : 0);
      entry.nesting = std::max(entry.nesting, operand.nesting + recursions);
    }
  }

  static bool deserves_a_name(const Entry& entry) {
    constexpr std::size_t kLongestRepeated = 32;
    return (entry.uses > 1 && entry.length > kLongestRepeated) || entry.nesting > kDeepestNesting / 2;
  }

  void write(const Entry& entry) {
    struct Visit {
      std::span<const Piece> rest;
      bool grouped;
    };
    std::vector<Visit> path{{entry.notation.pieces, false}};
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.rest.empty()) {
        if (visit.grouped) text_ += ')';
        path.pop_back();
        continue;
      }
      const Piece& piece = visit.rest.front();
      visit.rest = visit.rest.subspan(1);
      text_ += piece.text;
      if (is_grouped(piece)) text_ += '(';
      if (piece.operand) path.push_back({entries_.at(*piece.operand).notation.pieces, is_grouped(piece)});
    }
  }

  Expr root_;
  std::vector<Expr> nodes_;
  std::unordered_map<Expr, Entry> entries_;
  std::string text_;
};

/// The top of an expression, down to a depth. It stops early once it is wider than wanted.
struct Sketch {
  std::size_t width;
  std::string text;
  bool whole = true;

  bool fits() const { return text.size() <= width; }

  void write(const Expr& e, Precedence loosest, int depth) {
    const Notation notation = notation_of(e, Reader::Person);
    if (depth == 0 && notation.pieces.front().operand) {
      text += "...";
      whole = false;
      return;
    }
    const bool grouped = notation.precedence < loosest;
    if (grouped) text += '(';
    for (const Piece& piece : notation.pieces) {
      if (!fits()) return;
      text += piece.text;
      if (piece.operand) write(*piece.operand, piece.loosest, depth - 1);
    }
    if (grouped) text += ')';
  }
};

}  // namespace

std::string to_string(const Expr& e) { return Printer(e).print(); }

std::string abbreviate(const Expr& e, int width) {
  const auto sketch_to = [&](int depth) {
    Sketch sketch{static_cast<std::size_t>(std::max(width, 1))};
    sketch.write(visible(e, Reader::Person), Precedence::Or, depth);
    return sketch;
  };
  Sketch best = sketch_to(1);
  for (int depth = 2; !best.whole && depth <= kDeepestNesting; ++depth) {
    Sketch deeper = sketch_to(depth);
    if (!deeper.fits()) break;
    best = std::move(deeper);
  }
  return shorten(best.text, best.width);
}

}  // namespace opflow
