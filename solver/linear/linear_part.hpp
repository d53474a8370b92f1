#pragma once

#include <opflow/core/expr/expr.hpp>

namespace opflow {

struct LinearPart {
  NamedExprs results;
  /// The kernels and host functions among them that take an unknown, innermost first. Only a LinearityTest
  /// can tell whether they are linear.
  std::vector<Expr> calls;
};

/// `results` without the terms that no unknown is in, such as sources and boundary data. Subtracting their
/// value instead would lose the digits of a small vector. Throws an InputError, with `fix` as its hint, at
/// the first operation that is not linear in the inputs named `unknowns`.
LinearPart linear_part(const NamedExprs& results, const std::vector<std::string>& unknowns,
                       std::string_view fix);

/// Across how many faces a value can travel on its way through `results`.
int stencil_depth(const NamedExprs& results);

}  // namespace opflow
