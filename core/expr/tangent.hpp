// Derivatives of expressions. The compiler expands them, in core/compile/tangent.hpp.
#pragma once

#include <opflow/core/expr/derivatives.hpp>
#include <opflow/core/expr/op.hpp>

namespace opflow {

/// An expression as a function of one number. It may be called more than once.
using Path = std::function<Expr(const Expr& s)>;

/// The derivative of path(s) at s = 0.
Expr tangent(const Path& path);

/// Like tangent(e, by, change), for a `by` that is not a field in memory, or is about to be replaced by a
/// formula.
Expr tangent_by_formula(const Expr& e, const Expr& by, const Expr& change);

/// (path(step) - path(0)) / step. For a linear path that is the tangent, which leaves out the terms that do
/// not change, and so loses no digits to them.
Expr secant(const Path& path, const Expr& step = 1);

}  // namespace opflow
