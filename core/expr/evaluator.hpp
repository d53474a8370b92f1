// The values of scalar formulas that have no types yet. They are those that kernels would compute.
#pragma once

#include <optional>

#include <opflow/core/expr/arithmetic.hpp>
#include <opflow/core/expr/expr.hpp>

namespace opflow {

struct Number {
  kernel::Word word = {};
  DType dtype = DType::Float64;
  /// Whether it depends on a division by zero. One in a branch that is not taken does not count.
  bool divides_by_zero = false;

  Number to(DType other) const;
  double real() const { return kernel::to_double(word, dtype); }
};

/// The value of a node whose operands have these values. Whole numbers stay whole until they outgrow int64,
/// and reals are float64. Nothing unless the node is a literal, or makes a scalar of scalars and is not
/// complex.
std::optional<Number> value_of_node(const Expr& node, std::span<const Number> operands);

/// Nothing unless `e` is a formula of numbers alone, and is no bool.
std::optional<Number> value_of_formula(const Expr& e);
std::optional<double> constant_value(const Expr& e);
/// The same, if that is a whole number.
std::optional<std::int64_t> constant_integer(const Expr& e);

}  // namespace opflow
