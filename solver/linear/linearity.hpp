// The linear part of an operator, and whether the operator is linear at all.
#pragma once

#include <opflow/solver/packing.hpp>

namespace opflow {

struct LinearPart {
  NamedExprs results;
  /// The kernels and host functions among them that take an unknown, innermost first. Only a LinearityTest
  /// can tell whether they are linear.
  std::vector<Expr> calls;
  /// The hint if one is not.
  std::string fix;
};

/// `results` without the terms that no unknown is in, such as sources and boundary data. Subtracting their
/// value instead would lose the digits of a small vector. Throws an InputError, with `fix` as its hint, at
/// the first operation that is not linear in the inputs named `unknowns`.
LinearPart linear_part(const NamedExprs& results, const std::vector<std::string>& unknowns,
                       std::string_view fix);

/// Whether they are linear or affine in the inputs named `unknowns`. A kernel or a host function is taken to
/// be so if it has no derivative, or says that it is.
bool is_linear_in(const NamedExprs& results, const std::vector<std::string>& unknowns);
/// Throws an InputError if that was taken for granted, and is not so.
void require_linear_calls(const NamedExprs& results, const Packing& unknowns, const Fields& arguments);

/// From vectors of the packing `in` to those of `out`. It is the linear part, or else the tangent at the
/// input LinearSystem::kPoint.
std::function<Expr(const Expr&)> jacobian_of(const NamedExprs& results, const Packing& in,
                                             const Packing& out);

/// Zeros for an operator's unknowns, which are real scalars on its default domain unless their types say
/// otherwise. Throws an InputError, which starts with `place`, for a name that is no other input of its.
Fields zero_unknowns(const BoundOperator& op, const std::vector<std::pair<std::string, Type>>& unknowns,
                     const Fields& arguments, std::string_view place);

/// Tries out the kernels and host functions of a linear part, whose expressions do not tell what they do.
class LinearityTest {
 public:
  /// It takes only the types of `unknowns`.
  LinearityTest(const LinearPart& linear, const Discretization& dg, const Fields& unknowns);

  /// Throws an InputError at the first call that is not linear with these other inputs. It costs nothing
  /// unless a call reads one that has been replaced since the last time.
  void require(const Fields& arguments);

 private:
  void require_zero(const Fields& arguments) const;
  void require_superposition(const Fields& arguments, double amplitude) const;

  Discretization dg_;
  std::vector<Expr> calls_;
  std::string fix_;
  /// What the calls read.
  std::vector<std::string> inputs_;
  std::optional<BoundOperator> op_;
  Fields zeros_;
  std::optional<Fields> tested_;
};

}  // namespace opflow
