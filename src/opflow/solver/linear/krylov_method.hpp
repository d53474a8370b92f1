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
  explicit NoConvergence(const std::string& message, SolveReport report = {})
      : RunError(message), report(std::move(report)) {}

  /// How far it came.
  SolveReport report;
};

/// An operator that CG cannot solve with, and GMRES may.
class UnfitForCg : public InputError {
 public:
  using InputError::InputError;
};

/// The residuals of one solve, and when to stop.
class Convergence {
 public:
  /// `settings` has a tolerance, and names the method. Estimates are to reach `aim`, which may be less. Norms
  /// are taken relative to `scale`, and the first is `norm`.
  Convergence(const SolverOptions& settings, double aim, std::string place, double scale, double norm);

  /// Notes an iteration's estimate of the residual's norm. Throws if it is not finite.
  void record(double norm);
  /// Replaces the last estimate by the true value.
  void correct(double norm);
  void aim_at_tolerance() { aim_ = *settings_.tolerance; }
  /// Notes that GMRES starts over from an earlier value of residual().
  void change_to_gmres(double residual);

  double residual() const { return report_.residuals.back(); }
  bool is_met() const { return residual() <= *settings_.tolerance; }
  bool has_reached_aim() const { return residual() <= aim_; }
  bool is_exhausted() const { return report_.iterations >= settings_.max_iterations; }
  bool is_over() const { return has_reached_aim() || is_exhausted(); }
  bool is_by_cg() const { return settings_.solver == SolverOptions::Solver::Cg; }
  const SolveReport& report() const { return report_; }
  const std::string& place() const { return place_; }

  /// Throws a NoConvergence that shows the residuals.
  [[noreturn]] void fail(std::string_view cause, std::string_view fix) const;

 private:
  SolverOptions settings_;
  double aim_;
  std::string place_;
  double scale_;
  SolveReport report_;
};

class KrylovMethod {
 public:
  virtual ~KrylovMethod() = default;
  /// Iterates on linear(x) = residual from x = `zero`, until the solve is over or makes no more
  /// progress. `given` has the arguments that change between solves.
  virtual Field correction(const Field& residual, const Field& zero, const Fields& given,
                           Convergence& convergence) const = 0;
};

/// Throws an UnfitForCg, which starts with `place`, if the operator is not symmetric with these arguments.
using SymmetryCheck = std::function<void(const Fields& given, const std::string& place)>;

/// It calls `check` only when an iteration goes badly, and throws an UnfitForCg for an indefinite operator.
std::unique_ptr<KrylovMethod> conjugate_gradients(const KrylovSpace& space, SymmetryCheck check);
/// It restarts after `first` iterations, and doubles that up to `longest` while progress is slow.
std::unique_ptr<KrylovMethod> gmres(const KrylovSpace& space, int first, int longest);

}  // namespace opflow
