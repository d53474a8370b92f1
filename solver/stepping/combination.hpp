// Sums of a few vectors, with factors that are given at run time.
#pragma once

#include <opflow/core/expr/expr.hpp>
#include <opflow/solver/field.hpp>

namespace opflow::combination {

inline constexpr std::size_t kTerms = 5;

/// Factors and vectors, at least one and at most kTerms.
using Addends = std::vector<std::pair<double, Field>>;

Addends with(Addends terms, Addends::value_type more);
/// The input that stands for one vector.
Expr term(std::size_t i);
Expr sum();
/// The arguments for sum(). The last vector fills the remaining places, with factors of zero.
Fields given_for(const Addends& terms);

}  // namespace opflow::combination
