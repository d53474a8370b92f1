// The error is at most the weighed residual times the norm of the scaled operator's inverse. A pass goes on
// until that bound is small for the method's own residual, which rounding does not limit. If it is small for
// the true residual too, the solve is done. If not, the next pass solves for what rounding has left, and the
// size of its correction is the error.
#include <opflow/solver/linear/refinement.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>

namespace opflow {
namespace {

struct Targets {
  /// The least that the first pass reduces the residual of the zero vector by.
  double reduction;
  /// Below it, a residual may be all rounding.
  double residual;
  /// The error to aim at, relative to an entry's range of values.
  double wanted;
  /// Relative to an entry's size: the least error to aim at, and the largest to accept.
  double finest;
  double acceptable;
};

Targets targets_for(const std::optional<double>& tolerance, DType precision) {
  Targets targets = precision == DType::Float32 ? Targets{1e-9, 1e-6, 1e-4, 1e-5, 1e-3}
                                                : Targets{1e-10, 1e-10, 1e-6, 1e-12, 1e-6};
  if (!tolerance) return targets;
  const double looser = std::max(1.0, std::sqrt(*tolerance) / targets.wanted);
  return {*tolerance, *tolerance, looser * targets.wanted, looser * targets.finest,
          std::max(targets.acceptable, std::sqrt(*tolerance))};
}

bool is_within(const PerEntry& errors, const PerEntry& limits) {
  return std::ranges::equal(errors, limits, std::less_equal());
}

class Refinement {
 public:
  Refinement(KrylovKit& kit, Field rhs, Fields given)
      : kit_(kit),
        packing_(kit.space().system.packing),
        precision_(packing_.discretization().precision()),
        targets_(targets_for(kit.settings().tolerance, precision_)),
        rhs_(std::move(rhs)),
        given_(std::move(given)),
        least_sizes_(packing_.size()),
        // The sizes of several entries come from the first residual, which thus needs a scaling without them.
        scaling_(packing_.size() > 1 ? even_scaling(kit.space(), kit.has_blocks())
                                     : scaling_for(least_sizes_)) {}

  Krylov::Result solve(const std::optional<Field>& guess) {
    Iterate origin = at(kit_.zero());
    if (is_negligible(origin.residual_peaks)) return {kit_.zero(), {0, {0}}};
    least_sizes_ =
        kit_.is_stage() ? origin.residual_peaks : sizes_from_data(origin.residual_peaks, kit_.survey());
    origin = prepared(origin, unit_for(std::ranges::max(origin.residual_peaks), precision_));
    data_norm_ = origin.norm;
    weighed_data_ = origin.weighed_mean;

    // A guess that is worse than none would only cost digits, and one of zero is none.
    Iterate present = origin;
    if (guess)
      if (Iterate guessed = at(*guess);
          guessed.weighed_mean <= origin.weighed_mean && guessed.solution.peak != origin.solution.peak) {
        present = std::move(guessed);
        has_guess_ = true;
      }
    Convergence convergence(kit_.settings(), relative(present));
    if (!kit_.is_stage()) kit_.require_boundary_conditions();
    require_solvable(origin, convergence);
    const Field first = present.x;
    const double left =
        kit_.settings().tolerance ? relative(present) : present.weighed_mean / origin.weighed_mean;
    if (left > targets_.residual || !is_within(bounds(present), wanted(present)))
      present =
          refined(std::move(present), std::min(targets_.reduction / left, kLeastReduction), convergence);
    return {levelled(present.x, first), convergence.report()};
  }

 private:
  static constexpr double kLeastReduction = 0.1;
  static constexpr int kMostPasses = 12;

  Iterate refined(Iterate present, double aim, Convergence& convergence) {
    PerEntry errors(packing_.size(), HUGE_VAL);
    for (int pass = 1;; ++pass, aim = kLeastReduction) {
      const Iterate start = prepared(present, units_.plain);
      present = after_pass(start, aim, pass == 1, convergence);
      const PerEntry earlier = std::exchange(errors, errors_after(start, present, convergence.reduction()));
      const PerEntry limits = acceptable(present);
      const bool is_good = meets_tolerance(present) && is_within(errors, limits);
      // One more pass removes what the first has lost to rounding on its way, and later ones gain nothing.
      if (is_good && (pass > 1 || is_within(errors, wanted(present)))) return present;

      // The second pass may be the first with a fit scaling, so only the third has a correction to compare.
      bool is_gaining = pass < 3 || (!meets_tolerance(present) && present.norm < 0.9 * start.norm);
      for (std::size_t i = 0; i < errors.size(); ++i)
        is_gaining = is_gaining || (errors[i] > limits[i] && errors[i] < earlier[i] / 2);
      const bool has_stalled =
          !convergence.has_reached_aim() && !convergence.is_by_cg() && !convergence.is_settled();
      if (is_gaining && !has_stalled && !convergence.is_exhausted() && pass < kMostPasses) continue;
      if (is_good) return present;
      if (has_stalled || convergence.is_exhausted()) fail_to_converge(convergence);
      fail_to_rounding(present, errors, convergence);
    }
  }

  Iterate after_pass(const Iterate& start, double aim, bool is_first, Convergence& convergence) {
    std::optional<std::pair<Field, Iterate>> last;
    const auto corrected = [&](const Field& correction) -> const Iterate& {
      if (!last || &last->first.impl() != &correction.impl())
        last.emplace(correction, at(start.x, correction));
      // Once it has solved a singular equation, the iteration goes on to find the eigenvalue zero.
      const bool is_solved = convergence.is_settled() && last->second.weighed_mean < weighed_data_ / 10;
      const double seen = convergence.inverse_norm() * scaling_.norm;
      seen_condition_ =
          std::max(seen_condition_, free_entry() && is_solved ? std::min(seen, feared_condition()) : seen);
      return last->second;
    };
    convergence.begin({.aim = aim,
                       .review =
                           [&](const Field& correction) {
                             return next_aim(start, corrected(correction), convergence.reduction(), is_first);
                           },
                       .settled = settled_residual()});
    Iterate end = corrected(kit_.correction(scaling_.weighing, start.residual, arguments(), convergence));
    convergence.correct(relative(end));
    return end;
  }

  /// The reduction of `start`'s residual that will do, now that `reduction` has led to `present`.
  double next_aim(const Iterate& start, const Iterate& present, double reduction, bool is_first) {
    const PerEntry bound = bounds(start);
    PerEntry limits = wanted(present);
    // A later pass starts from rounding errors, for which the bound is far too large.
    if (!is_first)
      std::ranges::transform(limits, acceptable(present), limits.begin(),
                             [](double aim, double most) { return std::max(aim, most / 2); });
    double needed = 1;
    for (std::size_t i = 0; i < bound.size(); ++i) needed = std::min(needed, limits[i] / bound[i]);
    const bool is_all_rounding = present.weighed_mean > 10 * reduction * start.weighed_mean;
    if (!meets_tolerance(present) && !is_all_rounding)
      needed = std::min(needed, reduction * targets_.residual / relative(present));
    // The margin spares a review at every iteration. The floor keeps squares from underflowing.
    return std::max(needed < reduction ? needed / 2 : needed, std::pow(epsilon(precision_), 2));
  }

  // Scaling.

  Scaling scaling_for(const PerEntry& sizes) {
    if (!kit_.is_stage()) return scaling_by_survey(kit_.space(), sizes, kit_.has_blocks(), kit_.survey());
    if (!are_disparate(sizes)) return even_scaling(kit_.space(), kit_.has_blocks());
    return scaling_by_sizes(kit_.space(), sizes, kit_.has_blocks(), kit_.survey());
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
      const PerEntry induced = induced_by(sizes);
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

  PerEntry induced_by(const PerEntry& sizes) {
    return are_disparate(sizes) ? induced_sizes(kit_.survey().couplings(), sizes) : PerEntry(sizes.size());
  }

  // The error.

  /// What the iteration may not have seen, since the data hardly excite it: a region that only a poor
  /// conductor holds in place, a level that only a weak term fixes, or the error of a guess.
  double hidden_condition() {
    double condition = has_guess_ || scaling_.contrast > kLeastContrast ? feared_condition() : 1;
    const double ordinary = kit_.survey().ordinary_condition();
    if (kit_.survey().may_miss_contrast())
      condition = std::max(condition, ordinary * std::pow(epsilon(precision_), -0.75));
    for (const Survey::Level& level : kit_.survey().levels())
      if (!level.is_free)
        condition =
            std::max(condition, (level.response * ordinary < 1 ? std::sqrt(ordinary) : 1) / level.response);
    return condition;
  }

  double feared_condition() {
    return kit_.survey().ordinary_condition() * std::max(1.0, scaling_.contrast / kLeastContrast);
  }

  /// Of each entry's error, from the residual alone.
  PerEntry bounds(const Iterate& iterate) {
    double bound = 0;
    if (kit_.is_stage())
      for (std::size_t i = 0; i < scaling_.sizes.size(); ++i)
        bound = std::max(bound, iterate.residual_peaks[i] / scaling_.sizes[i]);
    else if (iterate.weighed_mean != 0)
      bound = std::max(seen_condition_, hidden_condition()) / scaling_.norm * iterate.weighed_mean;
    PerEntry errors = scaling_.sizes;
    for (double& error : errors) error *= bound;
    return errors;
  }

  PerEntry errors_after(const Iterate& start, const Iterate& end, double reduction) {
    PerEntry errors = bounds(end);
    const PerEntry before = bounds(start);
    const double unseen = unseen_error();
    for (std::size_t i = 0; i < errors.size(); ++i)
      errors[i] = std::min(errors[i], std::max({reduction * before[i], magnitude(end.change, i),
                                                unseen * end.solution.peak[i]}));
    return errors;
  }

  /// A correction shows what rounding does to the unknowns, but not what it does to those errors in turn.
  /// Across a contrast, that can move a region that floats. It is relative to an entry's size.
  double unseen_error() {
    if (scaling_.contrast <= kLeastContrast) return 0;
    const double rounding = epsilon(precision_);
    const bool floats = seen_condition_ > std::min(10 * kit_.survey().ordinary_condition(), 0.1 / rounding);
    return floats ? rounding * rounding * feared_condition() : 0;
  }

  /// Nothing drives this entry.
  static bool is_absent(const Iterate& iterate, std::size_t entry) {
    return iterate.solution.peak[entry] == 0 && iterate.residual_peaks[entry] == 0;
  }

  /// A free level is neither an error nor a size.
  double magnitude(const Iterate::Extent& extent, std::size_t entry) {
    return (is_free(entry) ? extent.range : extent.peak)[entry];
  }

  /// Relative to the range, so that a large offset hides nothing. A stage's unknown is a rate, and has none.
  PerEntry wanted(const Iterate& iterate) {
    const auto& [peak, range] = iterate.solution;
    PerEntry limits = induced_by(peak);
    for (std::size_t i = 0; i < limits.size(); ++i)
      limits[i] =
          is_absent(iterate, i)
              ? HUGE_VAL
              : std::max(targets_.finest * peak[i],
                         targets_.wanted *
                             std::max(limits[i], kit_.is_stage() ? peak[i] : std::min(range[i], peak[i])));
    return limits;
  }

  PerEntry acceptable(const Iterate& iterate) {
    PerEntry limits = induced_by(iterate.solution.peak);
    for (std::size_t i = 0; i < limits.size(); ++i)
      limits[i] = is_absent(iterate, i)
                      ? HUGE_VAL
                      : targets_.acceptable * std::max(limits[i], magnitude(iterate.solution, i));
    return limits;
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

  // Singular operators.

  bool is_free(std::size_t entry) { return !kit_.is_stage() && kit_.survey().levels()[entry].is_free; }

  std::optional<std::size_t> free_entry() {
    for (std::size_t i = 0; i < least_sizes_.size(); ++i)
      if (is_free(i)) return i;
    return {};
  }

  /// A residual that soars may also mean that CG has found a hidden mode, and must then go on.
  double settled_residual() {
    if (free_entry()) return std::max(targets_.residual, targets_.acceptable);
    const bool may_hide = kit_.is_stage() || !scaling_.is_even() || hidden_condition() > feared_condition();
    return may_hide ? 0 : targets_.residual;
  }

  /// A symmetric operator that ignores a constant gives no net rate, so the data must have none either.
  void require_solvable(const Iterate& origin, const Convergence& convergence) {
    if (!convergence.is_by_cg() || !free_entry() ||
        kit_.symmetry().asymmetry(arguments()) > kit_.symmetry().rounding())
      return;
    const auto [magnitude, net] = kit_.survey().means(origin.residual.plain);
    for (std::size_t i = 0; i < net.size(); ++i)
      if (is_free(i) && std::abs(net[i]) > targets_.acceptable * magnitude[i])
        throw NoConvergence(
            current_place(),
            fmt::format("there is no solution: nothing fixes the level of '{}', and its sources and boundary "
                        "fluxes do not add up to zero, but to a mean rate of {:.3g}",
                        kit_.space().system.packing.field_of(i), -net[i] * units_.weighed),
            fmt::format(
                "give '{0}' a value on some boundary, or balance the sources; adding -integral({0}) to "
                "its rate takes out their mean",
                kit_.space().system.packing.field_of(i)));
  }

  /// A free level stays that of the `first` iterate. Weights that vary in space would let it drift.
  Field levelled(const Field& x, const Field& first) {
    if ((scaling_.weighing != Weighing::ByNode && !kit_.has_blocks()) || !free_entry()) return x;
    PerEntry shift = kit_.survey().means(first).net;
    const PerEntry level = kit_.survey().means(x).net;
    for (std::size_t i = 0; i < shift.size(); ++i)
      shift[i] = is_free(i) ? (shift[i] - level[i]) / scaling_.sizes[i] : 0;
    units_.weighed = 1;
    return at(x, kit_.survey().constant(shift)).x;
  }

  // Failures.

  /// What makes the equation hard, as far as the survey tells.
  std::string advice() {
    return cause_of_trouble() + (precision_ == DType::Float32 ? "; or compute in float64" : "");
  }

  std::string cause_of_trouble() {
    if (kit_.is_stage()) return "a shorter step makes the stage easier";
    if (const std::optional<std::size_t> entry = free_entry())
      return fmt::format(
          "nothing fixes the level of '{0}': give it a value on some boundary, or add "
          "-integral({0}) to its rate",
          kit_.space().system.packing.field_of(*entry));
    if (scaling_.contrast > 100 * kLeastContrast)
      return fmt::format(
          "the equations differ in strength by about {:.0e} from place to place: bring the "
          "coefficients closer together, or hold each good conductor at a boundary",
          scaling_.contrast);
    return "check that the boundary conditions leave one solution";
  }

  [[noreturn]] void fail_to_converge(const Convergence& convergence) {
    std::string fix = convergence.is_exhausted() ? "raise max_iterations" : "raise restart";
    if (packing_.type().domain == Domain::volume() && !kit_.has_blocks() && !is_complex(packing_.dtype()))
      fix += ", or take the block Jacobi preconditioner";
    if (convergence.is_by_cg() && precision_ == DType::Float32)
      fix += ", or GMRES if the operator is not symmetric";
    if (convergence.is_by_cg())
      if (const double asymmetry = kit_.symmetry().asymmetry(arguments());
          asymmetry > kit_.symmetry().rounding())
        fix = fmt::format("use GMRES: the operator is not symmetric, by a relative {:.2g}", asymmetry);
    convergence.fail(
        fmt::format(
            "{} {} iterations{}",
            convergence.is_exhausted() ? "did not converge in" : "did not converge, and stalled after",
            convergence.report().iterations,
            convergence.residual() <= targets_.residual ? ": the residual is small, but the error may not be"
                                                        : ""),
        fix + "; " + advice());
  }

  [[noreturn]] void fail_to_rounding(const Iterate& present, const PerEntry& errors,
                                     const Convergence& convergence) {
    const PerEntry limits = acceptable(present);
    const std::size_t worst = std::ranges::mismatch(errors, limits, std::less_equal()).in1 - errors.begin();
    if (worst == errors.size())
      convergence.fail(fmt::format("gets no further than a residual of {:.1e}; the tolerance is {:g}",
                                   convergence.residual(), targets_.residual),
                       "rounding allows no less: raise the tolerance, or leave it out");
    convergence.fail(
        fmt::format(
            "cannot find '{}' to {:g} of its size: the equation is singular or nearly so, and rounding "
            "leaves an error of about {:.0e} of it",
            kit_.space().system.packing.field_of(worst), targets_.acceptable,
            targets_.acceptable * errors[worst] / limits[worst]),
        advice());
  }

  KrylovKit& kit_;
  const Packing& packing_;
  DType precision_;
  Targets targets_;
  Field rhs_;
  Fields given_;
  /// What the data alone say of the entries' sizes.
  PerEntry least_sizes_;
  Scaling scaling_;
  ResidualUnits units_;
  /// The residuals of the zero vector.
  double data_norm_ = 0;
  double weighed_data_ = 0;
  bool has_guess_ = false;
  /// The largest condition number that the iterations have shown.
  double seen_condition_ = 0;
};

}  // namespace

Krylov::Result refine(KrylovKit& kit, const Field& rhs, const std::optional<Field>& guess, Fields given) {
  return Refinement(kit, rhs, std::move(given)).solve(guess);
}

}  // namespace opflow
