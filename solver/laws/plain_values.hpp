// Checks on values that can be told without a mesh.
#pragma once

#include <optional>

#include <opflow/core/types/inference.hpp>

namespace opflow {

/// The value of `e`, if it is written with numbers and + - * / ^ alone.
std::optional<double> plain_number(const Expr& e);

/// Throws an InputError, which starts with `place`, if the penalty is a plain number and not above 0.
void check_penalty(const Expr& penalty, const Place& place);

/// For a scalar `term` of the tensor `field`. It is most likely a slip, so all but 0 throws a TypeError.
void require_zero_for_tensor(const Expr& term, const std::string& field, const Place& place);

/// The same for any term and field, as far as their types are known without a mesh.
void refuse_scalar_for_tensor(const Expr& term, const Expr& field);

/// The same for all that `results` expect to be a field's value, once the types are complete.
void refuse_scalars_for_tensors(const NamedExprs& results, const Types& types);

}  // namespace opflow
