// Matrix-free solvers of linear equations, with all vectors on the device.
#pragma once

#include <opflow/solver/state.hpp>

namespace opflow {

struct SolverOptions {
  enum class Solver : std::uint8_t {
    /// CG where the operator is symmetric and for as long as it proves fit, and otherwise GMRES.
    Automatic,
    /// Restarted GMRES, for any operator.
    Gmres,
    /// Conjugate gradients, for a symmetric operator that is positive or negative definite.
    Cg,
  };
  enum class Preconditioner : std::uint8_t {
    None,
    /// The inverse of each element's coupling with itself.
    BlockJacobi,
  };

  Solver solver = Solver::Automatic;
  /// Of the residual, relative to that of the zero vector; its square root then bounds each field's error.
  /// Without it, that error is at most 1e-6 of the field's size, or 1e-3 in float32.
  std::optional<double> tolerance = {};
  Preconditioner preconditioner = Preconditioner::None;
  int max_iterations = 10'000;
  /// Iterations after which GMRES starts again. It holds a vector for each. Without it there are 30 at
  /// first, and more while progress is slow.
  std::optional<int> restart = {};
};

struct SolveReport {
  int iterations = 0;
  /// Relative, at the start and after each iteration. The last is computed from the solution itself.
  std::vector<double> residuals;
};

struct Solution {
  Fields fields;
  SolveReport report;
};

/// Solves op(unknowns) = rhs, where `op` is linear or affine and has a result named after each unknown.
/// Copies are handles on one solver, to be used by one thread at a time.
class LinearSolver {
 public:
  /// `arguments` are the operator's other inputs. Throws an InputError if it is nonlinear.
  explicit LinearSolver(BoundOperator op, SolverOptions settings = {}, Fields arguments = {});

  /// Each unknown has the type of its right-hand side; a number is a constant on the volume, or on the
  /// operator's points. All are complex if one of them or the operator is. The guess defaults to zero.
  /// Throws a RunError that shows the residuals if the error stays too large, and an InputError if a kernel
  /// or a host function in the operator is not linear. Later calls with the same types reuse the kernels and
  /// the preconditioner.
  Solution solve(const Fields& rhs, const Fields& guess = {});

  /// Gives some of the arguments new values. Of the same types, they compile nothing, and the next solve
  /// computes its preconditioner again.
  void set_arguments(const Fields& changed);

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// Replaces the fields of `state`, which are the guess, by those whose rates vanish at its time.
SolveReport solve_steady(const Operator& rates, State& state, const SolverOptions& settings = {},
                         const Fields& arguments = {});

}  // namespace opflow
