// How tightly operators bind, for the parser and the printer alike.
#pragma once

#include <opflow/core/expr/function.hpp>

namespace opflow::syntax {

/// From loose to tight, as in Python.
enum class Precedence : std::uint8_t { Or, And, Not, Comparison, Sum, Product, Sign, Power, Atom };

constexpr Precedence tighter(Precedence p) {
  return p == Precedence::Atom ? p : static_cast<Precedence>(static_cast<int>(p) + 1);
}

/// Atom for a function that is written as a call.
constexpr Precedence precedence(Function f) {
  using enum Function;
  if (f == Or) return Precedence::Or;
  if (f == And) return Precedence::And;
  if (f == Not) return Precedence::Not;
  if (f >= Less && f <= NotEqual) return Precedence::Comparison;
  if (f == Add || f == Subtract) return Precedence::Sum;
  if (f >= Multiply && f <= Modulo) return Precedence::Product;
  if (f == Negate) return Precedence::Sign;
  return f == Power ? Precedence::Power : Precedence::Atom;
}

/// The loosest operator that may stand without parentheses to the left of an infix operator.
constexpr Precedence left_of(Function f) {
  const Precedence p = precedence(f);
  return p == Precedence::Power || p == Precedence::Comparison ? tighter(p) : p;
}

/// The same to its right. A power takes a sign there, and groups to the right: 2^-3^2.
constexpr Precedence right_of(Function f) {
  return f == Function::Power ? Precedence::Sign : tighter(precedence(f));
}

/// How deep the parser recurses. The printer stays within this by naming deep subexpressions.
constexpr int kDeepestNesting = 256;

}  // namespace opflow::syntax
