// Newton's method with a line search comes first. Where the guess is too far off for that, implicit Euler
// steps of growing length follow the equation in time until Newton's method can finish. If the equation
// conserves something, its Jacobian is singular, and such steps go all the way, since only they keep that.
#include <opflow/solver/linear/steady_newton.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/invariants.hpp>
#include <opflow/solver/linear/linearity.hpp>

namespace opflow {
namespace {

constexpr int kMostNewtonSteps = 60, kMostDampedSteps = 4, kMostPseudoSteps = 200, kMostRejections = 40;
/// A preconditioner serves until the fields have changed by this share.
constexpr double kStaleAfter = 0.02;
/// A step over the time of the fastest mode.
constexpr double kStiffestAtFirst = 1e7;

class SteadySearch {
 public:
  SteadySearch(const Packing& packing, const NamedExprs& rates, const Field& guess, const Fields& arguments,
               const SolverOptions& settings)
      : settings_(settings),
        steady_{guess, 0, 1, arguments},
        newton_(
            packing, jacobian_of(rates, packing, packing),
            [&](const Expr& x) { return packing.apply(rates, x, t()); }, steady_, settings,
            KrylovKit::Kind::General),
        place_(newton_.kit().space().place()),
        target_(packing.dtype() == DType::Float32 ? 1e-4 : 1e-7),
        first_(newton_.at(steady_, newton_.kit().zero())) {
    newton_.kit().set_tolerance(packing.dtype() == DType::Float32 ? 1e-2 : 1e-4);
    if (!first_.is_finite())
      throw NoConvergence(
          Place{place_}, "the rates of the first guess have a NaN or an infinity",
          "give initial values for which the equation is defined, such as a positive density");
    sizes_ = newton_.sizes_for(first_.peaks);
    // As for a linear equation, residuals are relative to that of zero, if that is defined.
    const Newton::Iterate origin = newton_.at(steady_, newton_.kit().zero(), guess, -1);
    data_norm_ = std::max(scaled_norm(first_.squares, sizes_),
                          origin.is_finite() ? scaled_norm(origin.squares, sizes_) : 0);
    report_.residuals = {relative(first_)};
  }

  Refined solve(bool is_singular) {
    const Invariants invariants = find_invariants(
        newton_.kit().survey(), [&](const Field& change) { return newton_.at(steady_, change).residual; },
        first_.peaks, sizes_, precision());
    std::optional<Field> found;
    if ((is_singular || invariants.count > 0) && !invariants.drifts) {
      found = by_time_alone();
    } else {
      found = by_newton(first_.point);
      if (!found) found = by_pseudo_time();
    }
    // Fields that run away look steady once rounding hides their sources.
    if (invariants.drifts && !(found && report_.residuals.back() < 1e-3 * relative(first_)))
      throw NoSolution(
          Place{place_},
          "no steady state was found: nothing holds the fields' totals, and their sources and boundary "
          "fluxes do not add up to zero",
          "give a value on some boundary, or balance the sources", report_);
    if (found) return {*found, report_};
    if (misfit_) std::rethrow_exception(misfit_);
    throw NoConvergence(
        Place{place_},
        fmt::format(
            "Newton's method has found no steady state in {} steps, also with steps in pseudo-time: {}",
            report_.newton_steps, fault_),
        "there may be none, as when a source runs away or a flow sheds vortices, so try stepping in time; or "
        "refine the mesh, or give initial values nearer to it, such as the solution for milder parameters",
        report_);
  }

 private:
  DType precision() const { return *first_.point.type().dtype; }

  double relative(const Newton::Iterate& iterate) const {
    return data_norm_ == 0 ? 0 : scaled_norm(iterate.squares, sizes_) / data_norm_;
  }

  /// Nothing if it fails. The report's residuals follow that of the steady equation.
  std::optional<Newton::Step> try_step(const Newton::Equation& equation, const Newton::Iterate& start,
                                       double least_damping) {
    const double before = relative(start) / equation.step;
    SolveReport linear;
    std::optional<Newton::Step> step;
    try {
      if (!(moved_ < kStaleAfter) || equation.mass != 0) {
        newton_.kit().preconditioning().choose(choice_);
        newton_.kit().precondition(Newton::linearisation(equation, start.point));
        moved_ = 0;
      }
      step = newton_.step(equation, start, {target_, least_damping, Persistence::Modest}, place_, linear);
      misfit_ = nullptr;
      choice_ = newton_.kit().preconditioning().choice();
    } catch (const InternalError&) {
      throw;
    } catch (const Error& failure) {
      // A wild iterate may leave an operator that does not suit the solver.
      if (report_.newton_steps == 0 && dynamic_cast<const InputError*>(&failure))
        misfit_ = std::current_exception();
      fault_ = failure.cause().substr(0, failure.cause().find('\n'));
    }
    moved_ += step && equation.mass == 0 ? step->damping * step->size : HUGE_VAL;
    for (double& residual : linear.residuals) residual *= before;
    report_ = continued(std::move(report_), std::move(linear));
    ++report_.newton_steps;
    log_debug(
        step ? fmt::format("Newton: pseudo-time step {:.2g}, size {:.2g}, damping {}, contraction {:.2g}",
                           equation.step / equation.mass, step->size, step->damping, step->contraction)
             : "Newton: " + fault_);
    return step;
  }

  Newton::Equation anchored_at(const Field& point) const { return {point, 0, 1, steady_.given}; }

  std::optional<Field> by_newton(const Field& guess) {
    const Newton::Equation equation = anchored_at(guess);
    Newton::Iterate present = newton_.at(equation, newton_.kit().zero());
    for (int steps = 0, damped = 0; steps < kMostNewtonSteps && damped <= kMostDampedSteps; ++steps) {
      std::optional<Newton::Step> step = try_step(equation, present, 1.0 / 64);
      if (!step) return std::nullopt;
      present = std::move(step->end);
      report_.residuals.back() = relative(present);
      damped += step->damping < 1;
      if (settings_.tolerance
              ? relative(present) <= *settings_.tolerance && step->size <= std::sqrt(*settings_.tolerance)
              : step->size <= target_)
        return present.point;
    }
    fault_ = "its corrections do not shrink";
    return std::nullopt;
  }

  /// The time in which the first rates would change a field by its size.
  double first_pseudo_step() {
    const double mean_rate = scaled_norm(first_.squares, sizes_) /
                             std::sqrt(static_cast<double>(newton_.kit().space().dg().total_node_count()));
    return std::isnormal(mean_rate) ? 1 / mean_rate : 1;
  }

  /// Tries a step in pseudo-time from `point`, and moves that and `length` on.
  std::optional<Newton::Step> advance(Field& point, double& length, int& rejections) {
    const Newton::Equation equation{point, 1, length, steady_.given};
    std::optional<Newton::Step> step = try_step(equation, newton_.at(equation, newton_.kit().zero()), 1);
    if (step) {
      point = step->end.point;
      fault_ = "the fields keep changing";
    }
    rejections += !step;
    // The contraction grows about as the step does.
    length *= step ? std::clamp(0.3 / step->contraction, 0.7, 30.0) : 0.25;
    return step;
  }

  std::optional<Field> by_pseudo_time() {
    Field point = first_.point;
    double length = first_pseudo_step(), last_size = 0, calm = 0.03;
    for (int steps = 0, rejections = 0; steps < kMostPseudoSteps && rejections < kMostRejections; ++steps) {
      const std::optional<Newton::Step> step = advance(point, length, rejections);
      if (!step) continue;
      const bool is_settling = step->size < std::exchange(last_size, step->size) && step->contraction < 0.03;
      if (!is_settling || step->size > calm) continue;
      if (std::optional<Field> found = by_newton(point)) return found;
      // A solution that is one of many, or only just exists, has a singular Jacobian.
      if (step->size <= target_) return reached(point);
      calm = std::max(target_, step->size / 1000);
    }
    return std::nullopt;
  }

  /// Rounding changes what is conserved in proportion to the step, so that is only as long as it has to be.
  std::optional<Field> by_time_alone() {
    const double rounding = epsilon(precision()), norm = newton_.kit().survey().norm();
    const double shortest_time = norm > 0 ? 1 / norm : first_pseudo_step();
    const double utmost = 10 * target_ / rounding * shortest_time;
    newton_.kit().set_tolerance(std::nullopt);
    Field point = first_.point;
    double longest = std::min(utmost, kStiffestAtFirst * shortest_time);
    double length = std::min(longest, 1e3 * first_pseudo_step()), last_size = 0;
    for (int steps = 0, rejections = 0, calm = 0; steps < kMostPseudoSteps && rejections < kMostRejections;
         ++steps) {
      const bool is_longest = length == longest;
      const std::optional<Newton::Step> step = advance(point, length, rejections);
      if (step && is_longest) {
        // What is left of a geometric series. The first ratio may be that of faster modes, which are gone.
        const double ratio = step->size / last_size;
        calm = step->size * ratio < (1 - ratio) * target_ ? calm + 1 : 0;
        if (calm == 2 || step->size < std::min(rounding * longest / shortest_time, target_ / 10))
          return reached(point);
        if (last_size > 0 && ratio > 0.1) longest = std::min(10 * longest, utmost);
      }
      last_size = step && is_longest ? step->size : 0;
      length = std::min(length, longest);
    }
    return std::nullopt;
  }

  Field reached(const Field& point) {
    report_.residuals.back() = relative(newton_.at(anchored_at(point), newton_.kit().zero()));
    return point;
  }

  SolverOptions settings_;
  Newton::Equation steady_;
  Newton newton_;
  std::string place_;
  /// The size of the last correction, which leaves a far smaller error.
  double target_;
  Newton::Iterate first_;
  PerEntry sizes_;
  double data_norm_ = 0;
  /// Since the preconditioner was computed.
  double moved_ = HUGE_VAL;
  /// The last preconditioner that has worked.
  int choice_ = 0;
  std::string fault_;
  /// Of the solver, as long as no step has worked.
  std::exception_ptr misfit_;
  SolveReport report_;
};

}  // namespace

Refined solve_nonlinear(const Packing& packing, const NamedExprs& rates, const Field& guess,
                        const Fields& arguments, const SolverOptions& settings) {
  return SteadySearch(packing, rates, guess, arguments, settings).solve(false);
}

Refined solve_in_time(const Packing& packing, const NamedExprs& rates, const Field& guess,
                      const Fields& arguments, const SolverOptions& settings) {
  return SteadySearch(packing, rates, guess, arguments, settings).solve(true);
}

}  // namespace opflow
