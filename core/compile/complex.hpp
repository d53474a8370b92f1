// Complex arithmetic on pairs of real values, so that no kernel and no backend has a complex dtype.
#pragma once

#include <opflow/core/compile/lowered.hpp>

namespace opflow {

/// Whether the real and imaginary parts of `e` need more than the same parts of its operands.
bool mixes_parts(const Lowered& lowered, const Expr& e);

/// Both parts of such an expression. If its dtype is not complex, only the first counts.
std::pair<Tensor, Tensor> lower_complex(Lowered& lowered, const Expr& e);

}  // namespace opflow
