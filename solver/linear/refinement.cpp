// A pass goes on until the bound on the error is small for the method's own residual, which rounding does not
// limit. If it is small for the true residual too, the solve is done. If not, the next pass solves for what
// rounding has left, and the size of its correction is the error.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/solver/linear/diagnosis.hpp>
#include <opflow/solver/linear/krylov.hpp>

namespace opflow {
namespace {

bool is_within(const PerEntry& errors, const PerEntry& limits) {
  return std::ranges::equal(errors, limits, std::less_equal());
}

class Refinement {
 public:
  Refinement(KrylovKit& kit, Field rhs, Fields given, Persistence persistence)
      : kit_(kit),
        persistence_(persistence),
        packing_(kit.space().packing),
        precision_(packing_.discretization().precision()),
        rhs_(std::move(rhs)),
        given_(std::move(given)),
        least_sizes_(packing_.size()),
        // The sizes of several entries come from the first residual, which thus needs a scaling without them.
        scaling_(packing_.size() > 1 ? even_scaling(kit.space(), kit.is_preconditioned())
                                     : scaling_for(least_sizes_)) {}

  Refined solve(const std::optional<Field>& guess) {
    Iterate origin = at(kit_.zero());
    if (is_negligible(origin.residual_peaks))
      return {kit_.zero(), named({0, {0}}, kit_.settings().solver == SolverOptions::Solver::Cg)};
    least_sizes_ =
        kit_.is_stage() ? origin.residual_peaks : sizes_from_data(origin.residual_peaks, kit_.survey());
    origin = prepared(origin, unit_for(std::ranges::max(origin.residual_peaks), precision_));
    data_norm_ = origin.norm;
    weighed_data_ = origin.weighed_mean;

    // A guess that is worse than none would only cost digits, and one of zero is none.
    Iterate present = origin;
    if (guess && (!kit_.is_preconditioned() || std::ranges::max(kit_.survey().means(*guess).magnitude) != 0))
      if (Iterate guessed = at(*guess);
          guessed.weighed_mean <= origin.weighed_mean && guessed.solution.peak != origin.solution.peak) {
        present = std::move(guessed);
        bounds_.allow_for_guess();
      }
    Convergence convergence(kit_.settings(), relative(present), patience());
    if (persistence_ == Persistence::Utmost && !kit_.is_stage()) kit_.require_boundary_conditions();
    Diagnosis(kit_, scaling_, bounds_, convergence).require_solvable(origin, units_.weighed, arguments());
    const Field first = present.x;
    const double left =
        kit_.settings().tolerance ? relative(present) : present.weighed_mean / origin.weighed_mean;
    if (left > targets_.residual || !is_within(bounds_.from_residual(present), bounds_.wanted(present)))
      present =
          refined(std::move(present), std::min(targets_.reduction / left, kLeastReduction), convergence);
    return {levelled(present.x, first), named(convergence.report(), convergence.is_by_cg())};
  }

 private:
  static constexpr double kLeastReduction = 0.1;
  static constexpr int kMostPasses = 12;

  /// Factors that need many iterations are those of a singular matrix.
  Convergence::Patience patience() const {
    Preconditioning& help = kit_.preconditioning();
    return {help.patience(), [&] {
              return persistence_ == Persistence::Slight || help.kind() == Preconditioning::Kind::Direct ||
                     help.has_stronger();
            }};
  }

  SolveReport named(SolveReport report, bool is_by_cg) const {
    const bool is_direct = kit_.preconditioning().kind() == Preconditioning::Kind::Direct;
    report.solver = is_direct ? "direct" : is_by_cg ? "cg" : "gmres";
    report.preconditioner = is_direct ? "none" : kit_.preconditioning().name();
    return report;
  }

  Iterate refined(Iterate present, double aim, Convergence& convergence) {
    PerEntry errors(packing_.size(), HUGE_VAL);
    for (int pass = 1;; ++pass, aim = kLeastReduction) {
      const Iterate start = prepared(present, units_.plain);
      present = after_pass(start, aim, pass == 1, convergence);
      const PerEntry earlier =
          std::exchange(errors, bounds_.after_pass(start, present, convergence.reduction()));
      const PerEntry limits = bounds_.acceptable(present);
      // A solution that has run off along a singular direction dwarfs any error.
      const bool has_run_off = present.norm > 1e3 * data_norm_ && present.weighed_mean > 1e3 * weighed_data_;
      if (has_run_off) Diagnosis(kit_, scaling_, bounds_, convergence).fail_as_singular();
      const bool is_good = meets_tolerance(present) && is_within(errors, limits);
      // One more pass removes what the first has lost to rounding on its way, and later ones gain nothing.
      if (is_good && (pass > 1 || is_within(errors, bounds_.wanted(present)))) return present;

      // The second pass may be the first with a fit scaling, so only the third has a correction to compare.
      bool is_gaining = pass < 3 || (!meets_tolerance(present) && present.norm < 0.9 * start.norm);
      for (std::size_t i = 0; i < errors.size(); ++i)
        is_gaining = is_gaining || (errors[i] > limits[i] && errors[i] < earlier[i] / 2);
      const bool has_stalled =
          !convergence.has_reached_aim() && !convergence.is_by_cg() && !convergence.is_settled();
      if (is_gaining && !has_stalled && !convergence.is_exhausted() && pass < kMostPasses) continue;
      if (is_good) return present;
      const Diagnosis diagnosis(kit_, scaling_, bounds_, convergence);
      if (has_stalled || convergence.is_exhausted()) diagnosis.fail_to_converge(arguments());
      diagnosis.fail_to_rounding(present, errors);
    }
  }

  Iterate after_pass(const Iterate& start, double aim, bool is_first, Convergence& convergence) {
    std::optional<std::pair<Field, Iterate>> last;
    const auto corrected = [&](const Field& correction) -> const Iterate& {
      if (!last || &last->first.impl() != &correction.impl())
        last.emplace(correction, at(start.x, correction));
      bounds_.see(convergence.inverse_norm(),
                  convergence.is_settled() && last->second.weighed_mean < weighed_data_ / 10);
      return last->second;
    };
    convergence.begin({.aim = aim,
                       .review =
                           [&](const Field& correction) {
                             return next_aim(start, corrected(correction), convergence.reduction(), is_first);
                           },
                       .settled = bounds_.settled_residual()});
    Iterate end = corrected(kit_.correction(scaling_.weighing, start.residual, arguments(), convergence));
    convergence.correct(relative(end));
    return end;
  }

  /// The reduction of `start`'s residual that will do, now that `reduction` has led to `present`.
  double next_aim(const Iterate& start, const Iterate& present, double reduction, bool is_first) {
    const PerEntry bound = bounds_.from_residual(start);
    PerEntry limits = bounds_.wanted(present);
    // A later pass starts from rounding errors, for which the bound is far too large.
    if (!is_first)
      std::ranges::transform(limits, bounds_.acceptable(present), limits.begin(),
                             [](double aim, double most) { return std::max(aim, most / 2); });
    double needed = 1;
    for (std::size_t i = 0; i < bound.size(); ++i) needed = std::min(needed, limits[i] / bound[i]);
    const bool is_all_rounding = present.weighed_mean > 10 * reduction * start.weighed_mean;
    if (!meets_tolerance(present) && !is_all_rounding)
      needed = std::min(needed, reduction * targets_.residual / relative(present));
    // The margin spares a review at every iteration. The floor keeps squares from underflowing.
    return std::max(needed < reduction ? needed / 2 : needed, std::pow(epsilon(precision_), 2));
  }

  Scaling scaling_for(const PerEntry& sizes) {
    if (!kit_.is_stage())
      return scaling_by_survey(kit_.space(), sizes, kit_.is_preconditioned(), kit_.survey());
    if (!are_disparate(sizes)) return even_scaling(kit_.space(), kit_.is_preconditioned());
    return scaling_by_sizes(kit_.space(), sizes, kit_.is_preconditioned(), kit_.survey());
  }

  Fields arguments() const { return merged(given_, scaling_.arguments); }

  Iterate at(const Field& x, const std::optional<Field>& correction = {}) {
    return kit_.evaluator(scaling_.weighing)(x, correction.value_or(kit_.zero()), rhs_, units_, arguments());
  }

  /// The same iterate, in the scaling and the units that suit a pass from it.
  Iterate prepared(Iterate present, double plain_unit) {
    if (packing_.size() > 1) {
      PerEntry sizes = present.solution.peak;
      for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::max(sizes[i], least_sizes_[i]);
      const PerEntry induced = bounds_.induced_by(sizes);
      for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::max(sizes[i], induced[i]);
      const Scaling old = std::exchange(scaling_, scaling_for(sizes));
      if (std::tie(old.weighing, old.sizes, old.weights) !=
          std::tie(scaling_.weighing, scaling_.sizes, scaling_.weights)) {
        units_.weighed = 1;
        present = at(present.x);
      }
    }
    const ResidualUnits old = std::exchange(units_, {unit_for(present.weighed_peak, precision_), plain_unit});
    return old.weighed == units_.weighed && old.plain == units_.plain ? present : at(present.x);
  }

  double relative(const Iterate& iterate) const { return iterate.norm == 0 ? 0 : iterate.norm / data_norm_; }

  bool meets_tolerance(const Iterate& iterate) const {
    return !kit_.settings().tolerance || relative(iterate) <= targets_.residual;
  }

  /// Too small to have all their digits.
  bool is_negligible(const PerEntry& data) const {
    const double least =
        precision_ == DType::Float32 ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
    return std::ranges::all_of(data, [&](double peak) { return peak < least / epsilon(precision_); });
  }

  /// A free level stays that of the `first` iterate. Weights that vary in space would let it drift.
  Field levelled(const Field& x, const Field& first) {
    if ((scaling_.weighing != Weighing::ByNode && !kit_.is_preconditioned()) || !free_entry(kit_)) return x;
    PerEntry shift = kit_.survey().means(first).net;
    const PerEntry level = kit_.survey().means(x).net;
    for (std::size_t i = 0; i < shift.size(); ++i)
      shift[i] = is_free(kit_, i) ? (shift[i] - level[i]) / scaling_.sizes[i] : 0;
    units_.weighed = 1;
    return at(x, kit_.survey().constant(shift)).x;
  }

  KrylovKit& kit_;
  Persistence persistence_;
  const Packing& packing_;
  DType precision_;
  Field rhs_;
  Fields given_;
  /// What the data alone say of the entries' sizes.
  PerEntry least_sizes_;
  Scaling scaling_;
  ErrorBounds bounds_{kit_, scaling_};
  const ErrorTargets& targets_ = bounds_.targets;
  ResidualUnits units_;
  /// The residuals of the zero vector.
  double data_norm_ = 0;
  double weighed_data_ = 0;
};

}  // namespace

Refined refine(KrylovKit& kit, const std::optional<Field>& rhs, const std::optional<Field>& guess,
               const Fields& given, const std::string& place, Persistence persistence) {
  const PlaceScope scope(Place{place});
  kit.begin(given);
  Preconditioning& help = kit.preconditioning();
  SolveReport wasted;
  // The direct solver tells best what is wrong with an equation.
  std::optional<NoConvergence> verdict;
  for (;;) try {
      Refined refined = Refinement(kit, rhs.value_or(kit.zero()), given, persistence).solve(guess);
      refined.report = continued(std::move(wasted), std::move(refined.report));
      return refined;
    } catch (const NoSolution&) {
      throw;
    } catch (NoConvergence& failure) {
      log_debug(failure.what());
      wasted = failure.report = continued(std::move(wasted), failure.report);
      if (help.kind() == Preconditioning::Kind::Direct) verdict = failure;
      const bool goes_on =
          persistence == Persistence::Utmost || (persistence == Persistence::Modest && help.has_stronger());
      if (goes_on && help.fall_back()) continue;
      if (!verdict) throw;
      verdict->report = std::move(wasted);
      throw NoConvergence(*verdict);
    }
}

SolveReport continued(SolveReport earlier, SolveReport later) {
  if (later.residuals.empty()) return earlier;
  earlier.residuals.resize(earlier.iterations);
  later.residuals.insert(later.residuals.begin(), earlier.residuals.begin(), earlier.residuals.end());
  later.iterations += earlier.iterations;
  later.newton_steps += earlier.newton_steps;
  if (later.solver.empty())
    std::tie(later.solver, later.preconditioner) = std::tie(earlier.solver, earlier.preconditioner);
  return later;
}

}  // namespace opflow
