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

  const Discretization& dg() const { return packing.discretization(); }
  /// For errors.
  std::string place() const;
};

/// A number for each entry of the packed unknowns.
using PerEntry = std::vector<double>;

/// A system with an inner product and a scaling. The methods solve weigh(linear(sizes * y)) = weigh(r).
struct KrylovSpace : LinearSystem {
  /// Whether the inner product has the mass matrix.
  bool is_weighted = false;
  /// Scales or preconditions a residual. Empty for none.
  std::function<Expr(const Expr&)> weigh;
  /// What the entries of a correction are measured in.
  Expr sizes = 1;
  /// The weight of each entry in the inner product of CG.
  Expr shares = 1;

  /// The factor that the inner product has in place of `vector`.
  Expr dual(const Expr& vector) const;
  /// The inner products of each of `vectors` with `other`, as one reduction. `vectors` are conjugated.
  Expr products(const std::vector<Expr>& vectors, const Expr& other) const;
  Expr weighed(const Expr& residual) const { return weigh ? weigh(residual) : residual; }

  /// Stands for `count` products.
  Field numbers(int count) const;
  /// Builds a routine whose inputs are the system's arguments, `vectors` and `others`.
  Routine routine(NamedExprs results, const std::vector<std::string>& vectors, Fields others = {}) const;
};

/// A solve that gave up. A shorter time step may cure it.
class NoConvergence : public RunError {
 public:
  NoConvergence(const Place& place, std::string_view cause, std::string_view hint, SolveReport report = {})
      : RunError(place, cause, hint), report(std::move(report)) {}

  /// How far it came.
  SolveReport report;
};

/// An operator that CG cannot solve with, and GMRES may.
class UnfitForCg : public InputError {
 public:
  using InputError::InputError;
};

/// The residuals of one solve, and when a method is to stop. A solve has one or more passes, each of which
/// reduces the residual that it starts with by some factor.
class Convergence {
 public:
  struct Pass {
    /// The reduction at which to review the correction.
    double aim;
    /// Gives a new aim. The pass ends if that is reached already.
    std::function<double(const Field& correction)> review;
    /// Below this residual, an iteration that breaks down has met the null space of a singular operator.
    double settled;
  };

  /// `settings` names the method. All residuals are relative to that of the zero vector.
  Convergence(const SolverOptions& settings, double residual);

  void begin(Pass pass);
  /// Notes that GMRES starts the pass over.
  void change_to_gmres();
  /// Notes an iteration's estimates: of the reduction, and of the norm of the scaled operator's inverse.
  /// Throws if the first is not finite.
  void record(double reduction, double inverse_norm);
  /// Replaces the last estimate by the true residual.
  void correct(double residual);
  /// It asks for the correction so far only to review it.
  bool is_over(const std::function<Field()>& correction);

  double residual() const { return report_.residuals.back(); }
  double reduction() const { return reduction_; }
  double inverse_norm() const { return inverse_norm_; }
  bool has_reached_aim() const { return reduction_ <= pass_.aim; }
  bool is_settled() const { return residual() <= pass_.settled; }
  bool is_exhausted() const { return report_.iterations >= settings_.max_iterations; }
  bool is_by_cg() const { return settings_.solver == SolverOptions::Solver::Cg; }
  const SolveReport& report() const { return report_; }

  /// Throws a NoConvergence that shows the residuals.
  [[noreturn]] void fail(std::string_view cause, std::string_view fix) const;

 private:
  SolverOptions settings_;
  SolveReport report_;
  Pass pass_{};
  double start_ = 0;
  double reduction_ = 1;
  double inverse_norm_ = 0;
};

/// Of the symmetric matrix [a b; b d]. Both methods estimate a norm by one such problem an iteration.
struct LargestEigenpair {
  LargestEigenpair(double a, double b, double d);
  double value, cosine, sine;
};

/// What a pass starts with.
struct Residual {
  Field plain;
  Field weighed;
};

class KrylovMethod {
 public:
  virtual ~KrylovMethod() = default;
  /// Iterates on linear(sizes * y) = residual from y = `zero`, until the pass is over or makes no more
  /// progress. `given` has the arguments that change between solves.
  virtual Field correction(const Residual& residual, const Field& zero, const Fields& given,
                           Convergence& convergence) const = 0;
};

/// Throws an UnfitForCg if the operator is not symmetric with these arguments.
using SymmetryCheck = std::function<void(const Fields& given)>;

/// It calls `check` only when an iteration goes badly, and throws an UnfitForCg for an indefinite operator.
std::unique_ptr<KrylovMethod> conjugate_gradients(const KrylovSpace& space, SymmetryCheck check);
/// It restarts after `first` iterations, and doubles that up to `longest` while progress is slow.
std::unique_ptr<KrylovMethod> gmres(const KrylovSpace& space, int first, int longest);

}  // namespace opflow
