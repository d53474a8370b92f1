#pragma once

#include <opflow/core/expr/op.hpp>

namespace opflow {

/// How `e` changes, to first order, if `input` changes by `change`, which has its shape and domain. Boundary
/// states take part. A choice, as in where() or max(), keeps the branch that it takes now.
inline Expr tangent(const Expr& e, const Expr& input, const Expr& change) {
  return {Op::Tangent, {e, input, change}, {}, e.place()};
}

}  // namespace opflow
