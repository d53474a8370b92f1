#pragma once

#include <opflow/solver/linear/symmetry.hpp>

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

  /// Builds the kernels of the method that it starts with. For CG, throws an InputError if the operator is
  /// not symmetric.
  Krylov(LinearSystem system, const SolverOptions& settings);

  /// Computes the preconditioner, if there is one, which must precede solve(). Here and there, `given`
  /// replaces some of the system's arguments.
  void precondition(const Fields& given = {});
  /// `rhs` and `guess` are zero where absent. Errors start with `place`.
  Result solve(const std::optional<Field>& rhs, const std::optional<Field>& guess, Fields given,
               const std::string& place);

 private:
  void choose_method();
  void build_gmres();
  /// By CG, or by GMRES once that has taken over in this solve.
  Field correction(const Field& residual, const Fields& given, Convergence& convergence);
  [[noreturn]] void give_up(const Convergence& convergence, bool estimate_was_met, const Fields& given) const;

  /// With a tolerance, and the method that solves start with.
  SolverOptions settings_;
  bool is_automatic_;
  KrylovSpace space_;
  Field zero_;
  /// A residual that will do if rounding keeps the tolerance out of reach.
  double acceptable_ = 0;
  /// For the methods' estimates.
  double aim_ = 0;
  std::optional<SymmetryTest> symmetry_;
  std::optional<Routine> apply_;
  std::optional<Routine> residual_;
  std::optional<Field> blocks_;
  std::unique_ptr<KrylovMethod> cg_;
  std::unique_ptr<KrylovMethod> gmres_;
};

}  // namespace opflow
