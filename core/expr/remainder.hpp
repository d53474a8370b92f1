#pragma once

#include <opflow/core/expr/expr.hpp>

namespace opflow {

/// The value that makes up the mean of `field` with the points on its faces:
/// mean = W × the mean over the faces + (1 - W) × remainder. A step keeps a mean within a convex set if those
/// points and this value are in it. `quadrature` is the conservation law's.
Expr remainder_of_mean(const Expr& field, int quadrature);

}  // namespace opflow
