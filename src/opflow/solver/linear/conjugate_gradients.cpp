// One program is a whole iteration, and its scalars stay on the device. The formulas hold for a negative
// definite operator as they stand.
#include <cmath>
#include <deque>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/krylov_method.hpp>

namespace opflow {
namespace {

/// The host looks at an iteration while the device has this many more to work on.
constexpr std::size_t kAhead = 2;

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

class ConjugateGradients : public KrylovMethod {
 public:
  explicit ConjugateGradients(const KrylovSpace& space)
      : start_(space.routine(from_residual(space, input(kR), input(kR)), {kR})), iterate_(iteration(space)) {}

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
    for (double sign = 0;; pending.pop_front()) {
      while (pending.size() <= kAhead) pending.push_back(submit(vectors));
      const double curvature = pending.front().curvature.value();
      if (curvature == 0 || curvature * sign < 0) refuse(convergence);
      sign = std::copysign(1.0, curvature);
      convergence.record(std::sqrt(pending.front().products.values()[1]));
      if (convergence.is_over()) return pending.front().x;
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
    throw InputError(complaint(
        convergence.place(),
        fmt::format(
            "CG needs a definite operator, but iteration {} shows this one to be indefinite or singular",
            convergence.report().iterations + 1),
        "use GMRES, or check the signs of the terms, the size of the penalty and the boundary conditions"));
  }

  Routine start_;
  Routine iterate_;
};

}  // namespace

std::unique_ptr<KrylovMethod> conjugate_gradients(const KrylovSpace& space) {
  return std::make_unique<ConjugateGradients>(space);
}

}  // namespace opflow
