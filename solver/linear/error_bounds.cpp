#include <opflow/solver/linear/error_bounds.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/expr/dtype.hpp>

namespace opflow {
namespace {

/// Nothing drives this entry.
bool is_absent(const Iterate& iterate, std::size_t entry) {
  return iterate.solution.peak[entry] == 0 && iterate.residual_peaks[entry] == 0;
}

}  // namespace

ErrorTargets targets_for(const std::optional<double>& tolerance, DType precision) {
  ErrorTargets targets = precision == DType::Float32 ? ErrorTargets{1e-9, 1e-6, 1e-4, 1e-5, 1e-3}
                                                     : ErrorTargets{1e-10, 1e-10, 1e-6, 1e-12, 1e-6};
  if (!tolerance) return targets;
  const double looser = std::max(1.0, std::sqrt(*tolerance) / targets.wanted);
  return {*tolerance, *tolerance, looser * targets.wanted, looser * targets.finest,
          std::max(targets.acceptable, std::sqrt(*tolerance))};
}

bool is_free(KrylovKit& kit, std::size_t entry) {
  return !kit.is_stage() && kit.survey().levels()[entry].is_free;
}

std::optional<std::size_t> free_entry(KrylovKit& kit) {
  for (int i = 0; i < kit.space().packing.size(); ++i)
    if (is_free(kit, i)) return i;
  return {};
}

ErrorBounds::ErrorBounds(KrylovKit& kit, const Scaling& scaling)
    : targets(targets_for(kit.settings().tolerance, kit.space().dg().precision())),
      kit_(kit),
      scaling_(scaling) {}

// Once it has solved a singular equation, the iteration goes on to find the eigenvalue zero.
void ErrorBounds::see(double inverse_norm, bool is_solved) {
  const double seen = inverse_norm * scaling_.norm;
  seen_condition_ =
      std::max(seen_condition_, free_entry(kit_) && is_solved ? std::min(seen, feared_condition()) : seen);
}

PerEntry ErrorBounds::induced_by(const PerEntry& sizes) const {
  return are_disparate(sizes) ? induced_sizes(kit_.survey().couplings(), sizes) : PerEntry(sizes.size());
}

/// What the iteration may not have seen, since the data hardly excite it: a region that only a poor
/// conductor holds in place, a level that only a weak term fixes, or the error of a guess.
double ErrorBounds::hidden_condition() const {
  const double ordinary = kit_.survey().ordinary_condition();
  if (kit_.preconditioning().is_robust()) {
    // Only a level that is so weak that it may have been pinned escapes these.
    constexpr double kLeftOver = 100;
    double condition = kLeftOver;
    for (const Survey::Level& level : kit_.survey().levels())
      if (!level.is_free) condition = std::max(condition, kLeftOver / (level.response * ordinary));
    return condition;
  }
  double condition = has_guess_ || scaling_.contrast > kLeastContrast ? feared_condition() : 1;
  if (kit_.survey().may_miss_contrast())
    condition = std::max(condition, ordinary * std::pow(epsilon(precision()), -0.75));
  for (const Survey::Level& level : kit_.survey().levels())
    if (!level.is_free)
      condition =
          std::max(condition, (level.response * ordinary < 1 ? std::sqrt(ordinary) : 1) / level.response);
  return condition;
}

double ErrorBounds::feared_condition() const {
  return kit_.survey().ordinary_condition() * std::max(1.0, scaling_.contrast / kLeastContrast);
}

PerEntry ErrorBounds::from_residual(const Iterate& iterate) const {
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

PerEntry ErrorBounds::after_pass(const Iterate& start, const Iterate& end, double reduction) const {
  PerEntry errors = from_residual(end);
  const PerEntry before = from_residual(start);
  const double unseen = unseen_error();
  for (std::size_t i = 0; i < errors.size(); ++i)
    errors[i] =
        std::min(errors[i],
                 std::max({reduction * before[i], magnitude(end.change, i), unseen * end.solution.peak[i]}));
  return errors;
}

/// A correction shows what rounding does to the unknowns, but not what it does to those errors in turn.
/// Across a contrast, that can move a region that floats. It is relative to an entry's size.
double ErrorBounds::unseen_error() const {
  if (scaling_.contrast <= kLeastContrast) return 0;
  const double rounding = epsilon(precision());
  const bool floats = seen_condition_ > std::min(10 * kit_.survey().ordinary_condition(), 0.1 / rounding);
  return floats ? rounding * rounding * feared_condition() : 0;
}

/// A free level is neither an error nor a size.
double ErrorBounds::magnitude(const Iterate::Extent& extent, std::size_t entry) const {
  return (is_free(kit_, entry) ? extent.range : extent.peak)[entry];
}

PerEntry ErrorBounds::wanted(const Iterate& iterate) const {
  const auto& [peak, range] = iterate.solution;
  PerEntry limits = induced_by(peak);
  for (std::size_t i = 0; i < limits.size(); ++i)
    limits[i] =
        is_absent(iterate, i)
            ? HUGE_VAL
            : std::max(targets.finest * peak[i],
                       targets.wanted *
                           std::max(limits[i], kit_.is_stage() ? peak[i] : std::min(range[i], peak[i])));
  return limits;
}

PerEntry ErrorBounds::acceptable(const Iterate& iterate) const {
  PerEntry limits = induced_by(iterate.solution.peak);
  for (std::size_t i = 0; i < limits.size(); ++i)
    limits[i] = is_absent(iterate, i)
                    ? HUGE_VAL
                    : targets.acceptable * std::max(limits[i], magnitude(iterate.solution, i));
  return limits;
}

/// A residual that soars may also mean that CG has found a hidden mode, and must then go on.
double ErrorBounds::settled_residual() const {
  if (free_entry(kit_)) return std::max(targets.residual, targets.acceptable);
  const bool may_hide = kit_.is_stage() || !scaling_.is_even() || hidden_condition() > feared_condition();
  return may_hide ? 0 : targets.residual;
}

}  // namespace opflow
