// Terms of sums, computed so that they do not wrap in the narrow dtypes of their data.
#pragma once

#include <opflow/core/types/inference.hpp>

namespace opflow::loop {

/// The inputs may lack dtypes or shapes. In one dimension a vector of one entry would be a scalar, so this
/// takes another.
Types types_in(const Expr& e, const std::map<std::string, Type>& inputs, DType precision,
               std::optional<int> dimension = 3);

/// Whether the operation can give more than its operands' dtype holds.
bool can_wrap(const Expr& e);

/// Whether `e` multiplies numbers of uint32. Hashes and random generators rely on how those wrap.
bool is_modular(const Expr& e, const std::map<std::string, Type>& inputs, DType precision);

/// `e` with its arithmetic on integers in 64 bits, and with those products in float64 that end in float64
/// anyway. What is cast to an integer dtype keeps it, and all that is not an integer keeps its dtype too.
Expr in_wide_integers(const Expr& e, const std::map<std::string, Type>& inputs, DType precision);

}  // namespace opflow::loop
