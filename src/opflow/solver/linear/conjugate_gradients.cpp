// One program is a whole iteration, and its scalars stay on the device. The formulas hold for a negative
// definite operator as they stand.
#include <cmath>
#include <deque>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/krylov_method.hpp>

namespace opflow {
namespace {

/// The host looks at an iteration while the device has this many more to work on.
constexpr std::size_t kAhead = 2;
/// A residual that grows by this factor is diverging.
constexpr double kSoaring = 1e3;

// Inputs, and the results that become them. "(products)" is [z . r, r . r, earlier z . r].
constexpr const char* kX = "(x)";
constexpr const char* kR = "(r)";
constexpr const char* kZ = "(z)";
constexpr const char* kP = "(p)";
constexpr const char* kProducts = "(products)";
constexpr const char* kEarlier = "(earlier products)";
constexpr const char* kCurvature = "(curvature)";

NamedExprs from_residual(const KrylovSpace& space, const Expr& r, const Expr& earlier_z) {
  const Expr z = space.precondition(r);
  return {{kR, r}, {kZ, z}, {kProducts, space.products({z, r, earlier_z}, r)}};
}

Routine iteration(const KrylovSpace& space) {
  const Expr rz = input(kProducts)[0];
  // Polak and Ribiere's form. Its second term vanishes for a symmetric operator, and keeps a nearly
  // symmetric one converging.
  const Expr beta = (rz - input(kProducts)[2]) / input(kEarlier)[0];
  const Expr p = stored(input(kZ) + beta * input(kP), "p");
  const Expr image = stored(space.system.linear(p), "image of p");
  const Expr curvature = space.products({p}, image), alpha = rz / curvature[0];
  NamedExprs results = from_residual(space, stored(input(kR) - alpha * image, "r"), input(kZ));
  results.insert(results.end(), {{kX, input(kX) + alpha * p}, {kP, p}, {kCurvature, curvature}});
  return space.routine(std::move(results), {kX, kR, kZ, kP},
                       {{kProducts, space.numbers(3)}, {kEarlier, space.numbers(3)}});
}

/// Tells when the residuals look as an asymmetric operator makes them: they soar, or take longer to halve
/// than all iterations before. A hard symmetric one may do the same.
class Watch {
 public:
  explicit Watch(double norm) : mark_(norm) {}

  bool is_alarmed_by(double norm) {
    ++iterations_;
    if (norm < mark_ / 2) std::tie(mark_, marked_at_) = std::pair(norm, iterations_);
    return !(norm < kSoaring * mark_) || iterations_ - marked_at_ > std::max(kPatience, marked_at_);
  }

 private:
  static constexpr int kPatience = 100;
  double mark_;
  int marked_at_ = 0;
  int iterations_ = 0;
};

class ConjugateGradients : public KrylovMethod {
 public:
  ConjugateGradients(const KrylovSpace& space, SymmetryCheck check)
      : check_(std::move(check)),
        start_(space.routine(from_residual(space, input(kR), input(kR)), {kR})),
        iterate_(iteration(space)) {}

  Field correction(const Field& residual, const Field& zero, const Fields& given,
                   Convergence& convergence) const override {
    const Future start = start_(merged(given, {{kR, residual}}));
    Fields vectors = merged(given, {{kX, zero},
                                    {kR, residual},
                                    {kZ, start[kZ]},
                                    {kP, zero},
                                    {kProducts, start[kProducts]},
                                    {kEarlier, start[kProducts]}});
    std::deque<Outcome> pending;
    std::optional<Watch> watch;
    std::optional<std::pair<Field, double>> best;
    bool is_checked = false;
    for (double sign = 0;; pending.pop_front()) {
      while (pending.size() <= kAhead) pending.push_back(submit(vectors));
      const double curvature = pending.front().curvature.value();
      const double norm = std::sqrt(pending.front().products.values()[1]);
      const bool is_indefinite = curvature == 0 || curvature * sign < 0;
      // Beyond the tolerance, rounding may break the iteration, as it does for a singular operator.
      if (best && (is_indefinite || !(norm < kSoaring * best->second))) {
        convergence.record(best->second);
        return best->first;
      }
      if (!watch) watch.emplace(norm);
      if ((is_indefinite || watch->is_alarmed_by(norm)) && !std::exchange(is_checked, true))
        check_(given, convergence.place());
      if (is_indefinite) refuse(convergence);
      sign = std::copysign(1.0, curvature);
      convergence.record(norm);
      if (convergence.is_met() && (!best || norm < best->second)) best.emplace(pending.front().x, norm);
      if (!convergence.is_over()) continue;
      if (!best) return pending.front().x;
      convergence.correct(best->second);
      return best->first;
    }
  }

 private:
  /// Iterations beyond the last may divide by zero, so each keeps its own solution.
  struct Outcome {
    Field x, products, curvature;
  };

  Outcome submit(Fields& vectors) const {
    const Future next = iterate_(vectors);
    vectors.at(kEarlier) = vectors.at(kProducts);
    for (const char* name : {kX, kR, kZ, kP, kProducts}) vectors.at(name) = next[name];
    return {next[kX], next[kProducts], next[kCurvature]};
  }

  [[noreturn]] static void refuse(const Convergence& convergence) {
    throw UnfitForCg(complaint(
        convergence.place(),
        fmt::format(
            "CG needs a definite operator, but iteration {} shows this one to be indefinite or singular",
            convergence.report().iterations + 1),
        "use GMRES, or check the signs of the terms, the size of the penalty and the boundary conditions"));
  }

  SymmetryCheck check_;
  Routine start_;
  Routine iterate_;
};

}  // namespace

std::unique_ptr<KrylovMethod> conjugate_gradients(const KrylovSpace& space, SymmetryCheck check) {
  return std::make_unique<ConjugateGradients>(space, std::move(check));
}

}  // namespace opflow
