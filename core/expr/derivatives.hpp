// Exact derivatives of expressions. They are ordinary expressions, so they fuse and compose.
#pragma once

#include <opflow/core/expr/language.hpp>

OPFLOW_BEGIN_API

/// How `e` changes, to first order, if its subexpression `by` changes by `change`. If `by` is a field, then
/// `change` counts by its values at the same points, and the field's boundary states take part.
/// A choice, as in where() or max(), keeps the branch that it takes now.
Expr tangent(const Expr& e, const Expr& by, const Expr& change);

/// A result and its weight, which has the result's type or is one number for all its entries.
struct Weighted {
  Expr result;
  Expr weight;
};

/// The transpose of tangent(): the gradient, by each of the inputs `by`, of the plain sum of all the results'
/// values times their weights. The weights count as constants. Each gradient has its input's type, and all
/// share one reverse sweep. For complex values it is the conjugate transpose.
std::vector<Expr> adjoint(const std::vector<Weighted>& results, const std::vector<Expr>& by);
Expr adjoint(const Expr& e, const Expr& by, const Expr& weight = 1);

/// The derivatives of a value by its arguments, as expressions. Either may be left out.
struct DerivativeRules {
  /// The value's change, from a change of each argument.
  std::function<Expr(const std::vector<Expr>& changes)> tangent = {};
  /// The gradient by each argument, from the value's weight.
  std::function<std::vector<Expr>(const Expr& weight)> adjoint = {};
};

/// Gives a kernel's or a host function's result its derivatives. Any other `value` is held in memory as those
/// are, and its own derivatives are then replaced.
Expr with_derivatives(const Arg& value, const std::vector<Expr>& arguments, const DerivativeRules& rules);

OPFLOW_END_API
