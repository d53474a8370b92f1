// Matrix-free solvers of linear equations, with all vectors on the device.
#pragma once

#include <opflow/solver/state.hpp>

OPFLOW_BEGIN_API

struct SolverOptions {
  enum class Solver : std::uint8_t {
    /// CG while the operator proves symmetric and definite, and otherwise GMRES.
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
  /// The residual to reach, relative to that of the zero vector. Its square root then bounds each field's
  /// error. By default that error is at most 1e-6 of the field's size, or 1e-3 in float32.
  std::optional<double> tolerance = {};
  Preconditioner preconditioner = Preconditioner::None;
  int max_iterations = 10'000;
  /// The iterations after which GMRES restarts. It holds a vector for each. By default the number grows while
  /// progress is slow.
  std::optional<int> restart = {};
};

struct SolveReport {
  int iterations = 0;
  /// Relative residuals, at the start and after each iteration. The last is computed from the solution
  /// itself.
  std::vector<double> residuals;
};

struct Solution {
  Fields fields;
  SolveReport report;
};

/// Solves op(unknowns) = rhs for a linear or affine `op`. The operator has a result named after each unknown.
/// Copies are handles on one solver, for one thread at a time.
class LinearSolver {
 public:
  /// `arguments` are the operator's other inputs. A nonlinear operator is an InputError.
  explicit LinearSolver(BoundOperator op, SolverOptions settings = {}, Fields arguments = {});

  /// Throws a RunError if it does not converge. Each unknown has the type of its right-hand side, where a
  /// number is a constant on the volume or on the operator's points. All are complex if one of them or the
  /// operator is. The guess defaults to zero. A nonlinear kernel or host function in the operator is an
  /// InputError. Later calls with the same types reuse the kernels and the preconditioner.
  Solution solve(const Fields& rhs, const Fields& guess = {});

  /// Replaces some arguments. If their types stay, nothing is compiled. The next solve computes its
  /// preconditioner again.
  void set_arguments(const Fields& changed);

 private:
  struct OPFLOW_INTERNAL Impl;
  std::shared_ptr<Impl> impl_;
};

/// Replaces the state's fields by those whose rates vanish. The fields are the guess, and t is the state's
/// time.
SolveReport solve_steady(const Operator& rates, State& state, const SolverOptions& settings = {},
                         const Fields& arguments = {});

OPFLOW_END_API
