// Solvers of linear and nonlinear equations.
#pragma once

#include <opflow/solver/state.hpp>

OPFLOW_BEGIN_API

struct SolverOptions {
  enum class Solver : std::uint8_t {
    /// The direct solver where that is fastest or all else stalls. Otherwise CG while the operator proves
    /// symmetric and definite, and GMRES if not.
    Automatic,
    /// Restarted GMRES, for any operator.
    Gmres,
    /// Conjugate gradients, for a symmetric operator that is positive or negative definite.
    Cg,
    /// Sparse LU factors of the assembled matrix. It takes no preconditioner.
    Direct,
  };
  enum class Preconditioner : std::uint8_t {
    None,
    /// The inverse of each element's coupling with itself.
    BlockJacobi,
    /// Incomplete factors of the couplings between neighbours, for flows.
    BlockIlu,
    /// For elliptic equations.
    Multigrid,
    /// One that suits the operator, and another if that stalls.
    Automatic,
  };

  Solver solver = Solver::Automatic;
  /// The residual to reach, relative to that of the zero vector. Its square root then bounds each field's
  /// error. By default that error is at most 1e-6 of the field's size, or 1e-3 in float32.
  std::optional<double> tolerance = {};
  Preconditioner preconditioner = Preconditioner::Automatic;
  int max_iterations = 10'000;
  /// The iterations after which GMRES restarts. It holds a vector for each. By default the number grows while
  /// progress is slow.
  std::optional<int> restart = {};
};

struct SolveReport {
  /// Counts all linear iterations, those of attempts that stalled too.
  int iterations = 0;
  /// Relative residuals, at the start and after each iteration. The last is computed from the solution
  /// itself.
  std::vector<double> residuals;
  /// What found the solution, by the names that cases use: "cg" and "multigrid", for example.
  std::string solver = {};
  std::string preconditioner = {};
  /// It is 0 for a linear equation.
  int newton_steps = 0;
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
/// time. A nonlinear equation is solved by Newton's method.
SolveReport solve_steady(const Operator& rates, State& state, const SolverOptions& settings = {},
                         const Fields& arguments = {});

OPFLOW_END_API
