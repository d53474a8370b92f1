#pragma once

#include <opflow/solver/linear/symmetry.hpp>

namespace opflow {

class KrylovKit;

/// Throws an InputError for a setting that is out of range. One that has no effect is dropped, with a
/// warning.
SolverOptions checked(SolverOptions settings);

/// The distance from 1 to the next number of a real dtype.
double epsilon(DType precision);

/// Solves affine(x) = rhs for packed vectors, until the error of each entry is small beside that entry.
class Krylov {
 public:
  enum class Kind : std::uint8_t {
    /// The identity less a dissipative operator. Its error is no larger than its residual, which is cheap to
    /// know.
    ImplicitStage,
    General,
  };

  struct Result {
    Field solution;
    SolveReport report;
  };

  /// For CG, throws an InputError if the operator is not symmetric. For a stage, builds the kernels of the
  /// method that it starts with.
  Krylov(LinearSystem system, const SolverOptions& settings, Kind kind = Kind::ImplicitStage);

  /// Computes the preconditioner. It must precede solve() if there is one, and whenever the arguments of a
  /// general system have changed. Here and there, `given` replaces some of the system's arguments.
  void precondition(const Fields& given = {});
  /// `rhs` and `guess` are zero where absent. Errors start with `place`.
  Result solve(const std::optional<Field>& rhs, const std::optional<Field>& guess, Fields given,
               const std::string& place);

 private:
  std::shared_ptr<KrylovKit> kit_;
};

}  // namespace opflow
