// What conjugate gradients and GMRES are written with. They see vectors only through expressions.
#pragma once

#include <opflow/core/base/error.hpp>
#include <opflow/solver/linear/linear_solver.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {

/// An equation for the packed unknowns. The functions take vectors that are inputs or stored().
struct LinearSystem {
  Packing packing;
  std::function<Expr(const Expr&)> affine;
  /// The same without its constant terms.
  std::function<Expr(const Expr&)> linear;
  Fields arguments;
};

/// A system with an inner product and a preconditioner.
struct KrylovSpace {
  LinearSystem system;
  /// Whether the inner product has the mass matrix.
  bool is_weighted = false;
  /// Empty for none.
  std::function<Expr(const Expr&)> preconditioner;

  /// The inner products of each of `vectors` with `other`, as one reduction. `vectors` are conjugated.
  Expr products(const std::vector<Expr>& vectors, const Expr& other) const;
  Expr precondition(const Expr& vector) const;

  /// Stands for `count` products.
  Field numbers(int count) const;
  /// Builds a routine whose inputs are the system's arguments, `vectors` and `others`.
  Routine routine(NamedExprs results, const std::vector<std::string>& vectors, Fields others = {}) const;
};

/// A solve that gave up. A shorter time step may cure it.
class NoConvergence : public RunError {
 public:
  using RunError::RunError;
};

/// The residuals of one solve, and when to stop.
class Convergence {
 public:
  /// `settings` has a tolerance. Norms are taken relative to `scale`, and the first is `norm`.
  Convergence(const SolverOptions& settings, std::string place, double scale, double norm);

  /// Notes an iteration's estimate of the residual's norm. Throws if it is not finite.
  void record(double norm);
  /// Replaces the last estimate by the true value.
  void correct(double norm);

  double residual() const { return report_.residuals.back(); }
  bool is_met() const { return residual() <= *settings_.tolerance; }
  bool is_exhausted() const { return report_.iterations >= settings_.max_iterations; }
  bool is_over() const { return is_met() || is_exhausted(); }
  const SolveReport& report() const { return report_; }
  const std::string& place() const { return place_; }

  /// Throws a NoConvergence that shows the residuals.
  [[noreturn]] void fail(std::string_view cause, std::string_view fix) const;

 private:
  SolverOptions settings_;
  std::string place_;
  double scale_;
  SolveReport report_;
};

class KrylovMethod {
 public:
  virtual ~KrylovMethod() = default;
  /// Iterates on linear(x) = residual from x = `zero`, until the solve is over or the method has to start
  /// again. `given` has the arguments that change between solves.
  virtual Field correction(const Field& residual, const Field& zero, const Fields& given,
                           Convergence& convergence) const = 0;
};

std::unique_ptr<KrylovMethod> conjugate_gradients(const KrylovSpace& space);
std::unique_ptr<KrylovMethod> gmres(const KrylovSpace& space, int restart);

}  // namespace opflow
