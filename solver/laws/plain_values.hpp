// Checks on values that can be told without a mesh.
#pragma once

#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/types/inference.hpp>

namespace opflow {

/// As much of it as is known without a mesh.
Type known_type(const Expr& e);

/// A scalar term of a tensor field is most likely a slip, so all but 0 throws a TypeError. This goes by the
/// types that are known without a mesh.
void refuse_scalar_for_tensor(const Expr& term, const Expr& field);

/// The same for all that `results` expect to be a field's value, once the types are complete.
void refuse_scalars_for_tensors(const NamedExprs& results, const Types& types);

}  // namespace opflow
