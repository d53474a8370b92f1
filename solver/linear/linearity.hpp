#pragma once

#include <opflow/solver/linear/linear_part.hpp>
#include <opflow/solver/packing.hpp>

namespace opflow {

/// Tries out the kernels and host functions of a linear part, whose expressions do not tell what they do.
class LinearityTest {
 public:
  /// `unknowns` has complete types. `fix` is the hint for a nonlinear call.
  LinearityTest(const LinearPart& linear, const Discretization& dg,
                const std::map<std::string, Type>& unknowns, std::string_view fix);
  LinearityTest(const LinearPart& linear, const Packing& unknowns, std::string_view fix);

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
