// How one node is written, leaving gaps for its operands.
#pragma once

#include <opflow/core/expr/expr.hpp>
#include <opflow/core/expr/precedence.hpp>

namespace opflow::syntax {

/// Text, then an operand if there is one.
struct Piece {
  std::string text;
  const Expr* operand = nullptr;
  /// An operand that binds less tightly than this needs parentheses.
  Precedence loosest = Precedence::Or;
};

struct Notation {
  Precedence precedence = Precedence::Atom;
  /// They point into the expression that it is of.
  std::vector<Piece> pieces;
};

enum class Reader : std::uint8_t {
  Parser,
  Person,  ///< Is spared annotations, and sees inputs and fields by their names.
};

/// Skips the nodes that only pass on their operand's value.
const Expr& visible(const Expr& e, Reader reader);

/// `e` and the operands in the result are visible.
Notation notation_of(const Expr& e, Reader reader);

}  // namespace opflow::syntax
