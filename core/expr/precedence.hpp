// How tightly operators bind, for the parser and the printer alike.
#pragma once

#include <opflow/core/expr/function.hpp>

namespace opflow::syntax {

constexpr Precedence tighter(Precedence p) {
  return p == Precedence::Atom ? p : static_cast<Precedence>(static_cast<int>(p) + 1);
}

/// The loosest operator that may stand without parentheses to the left of an infix operator.
inline Precedence left_of(Function f) {
  const Precedence p = precedence(f);
  return p == Precedence::Power || p == Precedence::Comparison ? tighter(p) : p;
}

/// The same to its right. A power takes a sign there, and groups to the right: 2^-3^2.
inline Precedence right_of(Function f) {
  return f == Function::Power ? Precedence::Sign : tighter(precedence(f));
}

/// How deep the parser recurses. The printer stays within this by naming deep subexpressions.
constexpr int kDeepestNesting = 256;

}  // namespace opflow::syntax
