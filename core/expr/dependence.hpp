// What an expression depends on, and whether it is linear in that.
#pragma once

#include <unordered_map>

#include <opflow/core/expr/op.hpp>

namespace opflow {

using NodeTest = std::function<bool(const Expr&)>;

/// Whether `test` holds for `e`, or for any node below it.
bool contains(const Expr& e, const NodeTest& test);
bool contains(const Expr& e, Op op);
bool contains(const Expr& e, const Expr& part);

/// Holds for the inputs with these names.
NodeTest is_input_among(std::vector<std::string> names);

/// How a value depends on some variables, from least to most.
enum class Degree : std::uint8_t {
  Absent,    ///< None of them is in it.
  Constant,  ///< It takes only its type from them, as 0 * u does.
  Linear,    ///< Or affine. A kernel or host function with one varying argument is taken to be so.
  Nonlinear,
};

/// The degree of each node below some roots.
class Dependence {
 public:
  /// Pointwise sees the roots as formulas: an argument that is no variable is constant, whatever is in it.
  enum class Reach : bool { Whole, Pointwise };

  Dependence(std::span<const Expr> roots, const NodeTest& is_variable, Reach reach = Reach::Whole);

  Degree degree(const Expr& e) const { return degrees_.at(e); }
  bool mentions(const Expr& e) const { return degree(e) > Degree::Absent; }
  bool varies(const Expr& e) const { return degree(e) > Degree::Constant; }
  /// Whether `e` is linear in the operands for which this holds, together, while its others are constant.
  bool is_linear_in(const Expr& e, std::size_t operand) const;
  /// Whether a variable is passed to a kernel or host function that has no tangent.
  bool reaches_call() const;

 private:
  Degree from_operands(const Expr& e, const NodeTest& is_variable) const;

  std::unordered_map<Expr, Degree> degrees_;
};

/// Whether a pointwise formula is linear or affine in its variables.
bool is_linear_formula(const Expr& formula, const NodeTest& is_variable);

}  // namespace opflow
