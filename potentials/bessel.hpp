// Hankel functions as pointwise expressions, which therefore run on every device and in any operator.
#pragma once

#include <opflow/core/expr/language.hpp>

namespace opflow::potentials {

/// Of the first kind, for a positive real `x` below 1e15: J(x) + i Y(x), with Bessel's functions J and Y.
Expr hankel0(const Arg& x);
Expr hankel1(const Arg& x);

}  // namespace opflow::potentials
