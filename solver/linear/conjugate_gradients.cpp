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

/// The host looks at an iteration while the device has this many more to work on. With a
/// preconditioner, those after the last would cost more than the waits.
constexpr std::size_t kAhead = 2;
/// A residual that grows by this factor is diverging.
constexpr double kSoaring = 1e3;

// Inputs, and the results that become them. "(products)" is [z . r, the residual's square, earlier z . r].
constexpr const char* kX = "(x)";
constexpr const char* kR = "(r)";
constexpr const char* kZ = "(z)";
constexpr const char* kP = "(p)";
constexpr const char* kProducts = "(products)";
constexpr const char* kEarlier = "(earlier products)";
constexpr const char* kCurvature = "(curvature)";

NamedExprs from_residual(const KrylovSpace& space, const Expr& r, const Expr& weighed,
                         const Expr& earlier_z) {
  const Expr dual = space.shares * space.dual(r);
  const Expr z = space.weigh ? stored(space.sizes * weighed, "z") : r;
  const Expr square = dot(weighed, space.weigh ? weighed : dual);
  return {{kZ, z}, {kProducts, sum(stack({dot(z, dual), square, dot(earlier_z, dual)}))}};
}

WeighingRoutine iteration(const KrylovSpace& space) {
  const Expr rz = input(kProducts)[0];
  // Polak and Ribiere's form. Its second term vanishes for a symmetric operator, and keeps a nearly
  // symmetric one converging.
  const Expr beta = (rz - input(kProducts)[2]) / input(kEarlier)[0];
  const Expr p = stored(input(kZ) + beta * input(kP), "p");
  const Expr image = stored(space.linear(p), "image of p");
  const Expr curvature = sum(dot(p, space.shares * space.dual(image))), alpha = rz / curvature;
  return {space,
          {{kR, stored(input(kR) - alpha * image, "r")},
           {kX, input(kX) + alpha * p / space.sizes},
           {kP, p},
           {kCurvature, curvature}},
          [&](const Expr& weighed, const auto& next) {
            return from_residual(space, next.at(kR), weighed, input(kZ));
          },
          {kX, kR, kZ, kP},
          {{kProducts, space.numbers(3)}, {kEarlier, space.numbers(3)}}};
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

/// Estimates the norm of the operator's inverse, as the largest |v|^2 / v.Av among combinations of the search
/// directions. These are conjugate, so each needs only a 2 by 2 eigenproblem with the best v so far.
class InverseNorm {
 public:
  /// `rz` is z . r before the step along the direction p, and `curvature` is p . Ap.
  double after(double rz, double curvature) {
    const double step = std::abs(rz / curvature);
    // Of p with v and with itself, for p.Ap = 1.
    const double growth = step_ == 0 ? 0 : std::sqrt(rz / rz_ * step / step_);
    const double overlap = growth * overlap_;
    square_ = step + growth * growth * square_;
    const LargestEigenpair best(largest_, overlap, square_);
    largest_ = best.value;
    overlap_ = best.cosine * overlap + best.sine * square_;
    std::tie(rz_, step_) = std::pair(rz, step);
    return largest_;
  }

 private:
  double largest_ = 0, square_ = 0, overlap_ = 0, rz_ = 0, step_ = 0;
};

class ConjugateGradients : public KrylovMethod {
 public:
  ConjugateGradients(const KrylovSpace& space, SymmetryCheck check)
      : check_(std::move(check)),
        ahead_(space.preconditioner ? 0 : kAhead),
        start_(space.routine(from_residual(space, input(kR), input(kZ), input(kR)), {kR, kZ})),
        iterate_(iteration(space)) {}

  Field correction(const Residual& residual, const Field& zero, const Fields& given,
                   Convergence& convergence) const override {
    const Future start = start_(merged(given, {{kR, residual.plain}, {kZ, residual.weighed}}));
    Fields vectors = merged(given, {{kX, zero},
                                    {kR, residual.plain},
                                    {kZ, start[kZ]},
                                    {kP, zero},
                                    {kProducts, start[kProducts]},
                                    {kEarlier, start[kProducts]}});
    std::deque<Outcome> pending{submit(vectors)};
    std::vector<double> products = start[kProducts].values();
    const double first_square = products[1];
    std::optional<Watch> watch;
    InverseNorm estimate;
    std::optional<Best> best;
    bool is_checked = false;
    for (double sign = 0;; pending.pop_front()) {
      while (pending.size() <= ahead_) pending.push_back(submit(vectors));
      const Outcome& present = pending.front();
      const double curvature = present.curvature.value();
      const double inverse_norm = estimate.after(products[0], curvature);
      products = present.products.values();
      const double reduction = std::sqrt(products[1] / first_square);
      const bool is_indefinite = curvature == 0 || curvature * sign < 0;
      if (best && (is_indefinite || !(reduction < kSoaring * best->reduction))) {
        convergence.record(best->reduction, best->inverse_norm);
        return best->x;
      }
      if (!watch) watch.emplace(reduction);
      if ((is_indefinite || watch->is_alarmed_by(reduction)) && !std::exchange(is_checked, true))
        check_(given);
      if (is_indefinite) refuse(convergence);
      sign = std::copysign(1.0, curvature);
      convergence.record(reduction, inverse_norm);
      if (convergence.is_over([&] { return present.x; })) return present.x;
      if (convergence.is_settled() && (!best || reduction < best->reduction))
        best = {present.x, reduction, inverse_norm};
    }
  }

 private:
  /// Iterations beyond the last may divide by zero, so each keeps its own solution.
  struct Outcome {
    Field x, products, curvature;
  };

  /// What to fall back on if rounding breaks the iteration.
  struct Best {
    Field x;
    double reduction, inverse_norm;
  };

  Outcome submit(Fields& vectors) const {
    const Future next = iterate_(vectors);
    vectors.at(kEarlier) = vectors.at(kProducts);
    for (const char* name : {kX, kR, kZ, kP, kProducts}) vectors.at(name) = next[name];
    return {next[kX], next[kProducts], next[kCurvature]};
  }

  [[noreturn]] static void refuse(const Convergence& convergence) {
    throw UnfitForCg(
        current_place(),
        fmt::format(
            "CG needs a definite operator, but iteration {} shows this one to be indefinite or singular",
            convergence.report().iterations + 1),
        "use GMRES, or check the signs of the terms, the size of the penalty and the boundary conditions");
  }

  SymmetryCheck check_;
  std::size_t ahead_;
  Routine start_;
  WeighingRoutine iterate_;
};

}  // namespace

std::unique_ptr<KrylovMethod> conjugate_gradients(const KrylovSpace& space, SymmetryCheck check) {
  return std::make_unique<ConjugateGradients>(space, std::move(check));
}

}  // namespace opflow
