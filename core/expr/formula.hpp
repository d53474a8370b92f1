// An expression seen as a pointwise formula of whatever else is in it.
#pragma once

#include <opflow/core/expr/op.hpp>

namespace opflow {

inline bool is_pointwise(const Expr& e) { return is_algebra_op(e.op()) || e.op() == Op::Keep; }

/// Whether `e` applies a function that is constant between its steps, such as a comparison or floor().
bool is_piecewise_constant(const Expr& e);

/// Replaces the values that `formula` is a pointwise function of, and looks no further into them.
Expr rewrite_arguments(const Expr& formula, const std::function<Expr(const Expr&)>& replace);

/// Without annotations and keep(), which would not hold for other arguments, such as means.
Expr bare_formula(const Expr& formula);

}  // namespace opflow
