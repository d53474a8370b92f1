#pragma once

#include <opflow/core/expr/expr.hpp>

namespace opflow::potentials {

/// Differentiates a formula of pointwise and tensor operations by the scalar input `variable`. Steps, such as
/// those of floor() and where(), are passed over. Throws an InputError for any other operation.
Expr derivative(const Expr& formula, const std::string& variable);

}  // namespace opflow::potentials
