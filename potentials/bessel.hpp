// Hankel functions as pointwise expressions, which therefore run on every device and in any operator.
#pragma once

#include <opflow/core/expr/language.hpp>

OPFLOW_BEGIN_API
namespace potentials {

// Hankel functions of the first kind. They are J(x) + i Y(x), for a positive real x below 1e15.
Expr hankel0(const Arg& x);
Expr hankel1(const Arg& x);

}  // namespace potentials
OPFLOW_END_API
