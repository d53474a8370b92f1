// What conjugate gradients and GMRES are written with. They see vectors only through expressions.
#pragma once

#include <opflow/core/base/error.hpp>
#include <opflow/solver/linear/linear_solver.hpp>
#include <opflow/solver/sparse/linear_system.hpp>

namespace opflow {

/// A number for each entry of the packed unknowns.
using PerEntry = std::vector<double>;

/// A system with an inner product and a scaling. The methods solve linear(sizes * y) = r, with both sides
/// weighed.
struct KrylovSpace : LinearSystem {
  /// Whether the inner product has the mass matrix.
  bool is_weighted = false;
  /// A residual passes through these two in turn. Either may be absent.
  std::shared_ptr<const Preconditioner> preconditioner;
  std::function<Expr(const Expr&)> weigh;
  /// What the entries of a correction are measured in.
  Expr sizes = 1;
  /// The weight of each entry in the inner product of CG.
  Expr shares = 1;

  /// The factor that the inner product has in place of `vector`.
  Expr dual(const Expr& vector) const;
  /// The inner products of each of `vectors` with `other`, as one reduction. `vectors` are conjugated.
  Expr products(const std::vector<Expr>& vectors, const Expr& other) const;

  /// Stands for `count` products.
  Field numbers(int count) const;
};

/// A routine that weighs a residual on its way. Without a preconditioner it is one program.
class WeighingRoutine {
 public:
  /// Gives more results, from the weighed residual and from the first results' vectors, by name.
  using Rest = std::function<NamedExprs(const Expr& weighed, const std::map<std::string, Expr>& first)>;

  /// The residual is the first of `first`. The last two are as for LinearSystem::routine().
  WeighingRoutine(const KrylovSpace& space, NamedExprs first, const Rest& rest,
                  std::vector<std::string> vectors, const Fields& others);

  Future operator()(Fields given) const;

 private:
  std::shared_ptr<const Preconditioner> preconditioner_;
  /// One, or those before and after the preconditioner, each with the names of its results.
  std::vector<std::pair<Routine, std::vector<std::string>>> parts_;
};

/// A solve that gave up. A shorter time step may cure it.
class NoConvergence : public RunError {
 public:
  NoConvergence(const Place& place, std::string_view cause, std::string_view hint, SolveReport report = {})
      : RunError(place, cause, hint), report(std::move(report)) {}

  /// How far it came.
  SolveReport report;
};

/// An equation that no other solver would solve either.
class NoSolution : public NoConvergence {
 public:
  using NoConvergence::NoConvergence;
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

  /// A pass that needs more than so many iterations for ten digits ends early, if `is_over` then agrees.
  struct Patience {
    int iterations;
    std::function<bool()> is_over;
  };

  /// `settings` names the method. All residuals are relative to that of the zero vector.
  Convergence(const SolverOptions& settings, double residual, Patience patience);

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
  bool is_exhausted() const { return has_given_up_ || report_.iterations >= settings_.max_iterations; }
  bool is_by_cg() const { return settings_.solver == SolverOptions::Solver::Cg; }
  const SolveReport& report() const { return report_; }

  /// Throws a NoConvergence that shows the residuals.
  [[noreturn]] void fail(std::string_view cause, std::string_view fix) const;

 private:
  SolverOptions settings_;
  SolveReport report_;
  Patience patience_;
  bool has_given_up_ = false;
  Pass pass_{};
  int first_iteration_ = 0;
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
