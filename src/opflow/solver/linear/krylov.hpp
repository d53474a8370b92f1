#pragma once

#include <opflow/solver/linear/krylov_method.hpp>

namespace opflow {

/// Throws an InputError for settings that no solve could use.
void check(const SolverOptions& settings);

/// The distance from 1 to the next number of a real dtype.
double epsilon(DType precision);

/// Solves affine(x) = rhs for packed vectors. A method's own estimate only ends its iteration: the residual
/// is then computed afresh, and the method starts again if that misses the tolerance.
class Krylov {
 public:
  struct Result {
    Field solution;
    SolveReport report;
  };

  /// Builds all kernels. For CG, throws an InputError if the operator is not symmetric.
  Krylov(LinearSystem system, const SolverOptions& settings);

  /// Computes the preconditioner, if there is one, which must precede solve(). Here and there, `given`
  /// replaces some of the system's arguments.
  void precondition(const Fields& given = {});
  /// `rhs` and `guess` are zero where absent. Errors start with `place`.
  Result solve(const std::optional<Field>& rhs, const std::optional<Field>& guess, Fields given,
               const std::string& place) const;

 private:
  void choose_inner_product();
  [[noreturn]] void give_up(const Convergence& convergence, bool estimate_was_met) const;

  SolverOptions settings_;
  KrylovSpace space_;
  Field zero_;
  /// A residual that will do if rounding keeps the tolerance out of reach.
  double acceptable_ = 0;
  /// Relative, as measured for CG.
  double asymmetry_ = 0;
  std::optional<Routine> apply_;
  std::optional<Routine> residual_;
  std::optional<Field> blocks_;
  std::unique_ptr<KrylovMethod> method_;
};

}  // namespace opflow
