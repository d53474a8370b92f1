#pragma once

#include <opflow/arrays/calling.hpp>
#include <opflow/core/expr/arithmetic.hpp>
#include <opflow/core/expr/callable.hpp>

namespace opflow {

struct Operand::Impl {
  /// Real and imaginary.
  using Parts = std::array<kernel::Word, 2>;

  /// Of a number. Like a literal, a real or complex one takes the precision of the arrays.
  DType dtype_at(DType precision) const;
  Parts converted(DType to) const;

  DType dtype;
  /// Empty for a number.
  std::optional<Array> array;
  Parts number = {};
};

/// Throws an InputError if one is there twice.
std::vector<std::string> names_of_arguments(const NamedExprs& arguments, const Place& place);

/// Throws an InputError if the options state the type of a result that the callable lacks.
ByName<Expr> call_by_name(const std::shared_ptr<const Callable>& callable, const std::vector<Expr>& arguments,
                          const CallOptions& options, const Place& place);

}  // namespace opflow
