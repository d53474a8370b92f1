#include <opflow/solver/linear/krylov.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/block_jacobi.hpp>
#include <opflow/solver/linear/linear_part.hpp>
#include <opflow/solver/sharing.hpp>

namespace opflow {
namespace {

using Solver = SolverOptions::Solver;
using Preconditioner = SolverOptions::Preconditioner;

constexpr const char* kUnknown = SymmetryTest::kVector;
constexpr const char* kCorrection = "(correction)";
constexpr const char* kRhs = "(rhs)";
constexpr const char* kUnit = "(unit)";
constexpr const char* kBlocks = "(blocks)";

/// CG copes with less, such as interpolating a smooth coefficient at the nodes leaves.
constexpr double kLargestAsymmetry = 0.05;

/// Unless it is given, GMRES's restart grows from the first to the longest, while the basis has no more than
/// so many numbers on all ranks together.
constexpr std::int64_t kFirstRestart = 30, kLongestRestart = 480, kLargestBasis = 1 << 27;

void require_symmetry(double asymmetry, double limit, const std::string& place) {
  if (asymmetry > limit)
    throw UnfitForCg(complaint(
        place,
        fmt::format("CG needs a symmetric operator, but this one has a relative asymmetry of {:.2g}",
                    asymmetry),
        "use GMRES; quadrature makes a viscous term with a varying coefficient symmetric"));
}

/// Residuals and corrections are in a unit that keeps their squares within the range of the precision.
Routine residual_routine(const KrylovSpace& space) {
  const Expr x = stored(input(kUnknown) + input(kUnit) * input(kCorrection), "x");
  const Expr r = stored((input(kRhs) - space.system.affine(x)) / input(kUnit), "r");
  return space.routine(
      {{"x", x}, {"r", r}, {"square", real(space.products({r}, r))}, {"peaks", maximum(abs(r))}},
      {kUnknown, kCorrection, kRhs}, {{kUnit, 1.0}});
}

/// A power of two, so that it rounds nothing. It is 0 for data too small to have all their digits.
double unit_for(const std::vector<double>& peaks, DType precision) {
  // Residuals shrink, so they need more room below than above.
  constexpr int kLeastOrdinary = -6, kLargestOrdinary = 15;
  const double peak = std::ranges::max(peaks);
  const double least =
      precision == DType::Float32 ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  if (!std::ranges::all_of(peaks, [](double entry) { return std::isfinite(entry); })) return 1;
  if (peak < least / epsilon(precision)) return 0;
  const int exponent = std::ilogb(peak);
  return exponent >= kLeastOrdinary && exponent <= kLargestOrdinary ? 1 : std::ldexp(1.0, exponent);
}

void check_methods(const SolverOptions& settings, const Packing& packing) {
  if (is_complex(packing.dtype()) &&
      (settings.solver == Solver::Cg || settings.preconditioner != Preconditioner::None))
    throw InputError(
        complaint(fmt::format("solving for {}", quoted_list(packing.names())),
                  "CG and the block Jacobi preconditioner take only real unknowns, but these are complex",
                  "use GMRES without a preconditioner"));
}

}  // namespace

void check(const SolverOptions& settings) {
  const auto require = [](bool holds, std::string_view name, double value, std::string_view fix) {
    if (!holds) throw InputError(complaint("SolverOptions", fmt::format("{} is {}", name, value), fix));
  };
  const double tolerance = settings.tolerance.value_or(0.5);
  require(tolerance > 0 && tolerance < 1, "the tolerance", tolerance, "give a number between 0 and 1");
  require(settings.max_iterations > 0, "max_iterations", settings.max_iterations, "give a positive number");
  require(settings.restart.value_or(1) > 0, "restart", settings.restart.value_or(1),
          "give a positive number");
}

double epsilon(DType precision) {
  return precision == DType::Float32 ? std::numeric_limits<float>::epsilon()
                                     : std::numeric_limits<double>::epsilon();
}

Krylov::Krylov(LinearSystem system, const SolverOptions& settings)
    : settings_(settings),
      is_automatic_(settings.solver == Solver::Automatic),
      space_{std::move(system)},
      zero_(space_.routine({{"zero", 0 * input(kUnknown)}}, {kUnknown})({})["zero"]) {
  const Packing& packing = space_.system.packing;
  check_methods(settings, packing);
  const bool is_single = packing.discretization().precision() == DType::Float32;
  settings_.tolerance = settings.tolerance.value_or(is_single ? 1e-6 : 1e-10);
  if (!settings.tolerance) acceptable_ = 1e4 * *settings_.tolerance;
  // A smooth error may be large and yet leave a residual below float32's rounding. Estimates still see it.
  aim_ = is_single && !settings.tolerance ? 1e-9 : *settings_.tolerance;
  space_.is_weighted = packing.type().domain == Domain::volume();
  if (is_complex(packing.dtype())) settings_.solver = Solver::Gmres;
  if (settings_.solver != Solver::Gmres || settings.preconditioner != Preconditioner::None)
    apply_ = space_.routine({{"image", space_.system.linear(input(kUnknown))}}, {kUnknown});
  if (settings_.solver != Solver::Gmres) choose_method();
  if (settings.preconditioner == Preconditioner::BlockJacobi) {
    space_.system.arguments.emplace(kBlocks, placeholder(packing.discretization(), block_type(packing)));
    space_.preconditioner = [packing](const Expr& r) { return apply_blocks(packing, input(kBlocks), r); };
  }
  residual_ = residual_routine(space_);
  if (settings_.solver == Solver::Gmres) {
    build_gmres();
    return;
  }
  // Where GMRES can take over, any asymmetry is reason enough to leave an iteration that goes badly.
  const double limit = is_automatic_ ? symmetry_->rounding() : kLargestAsymmetry;
  cg_ =
      conjugate_gradients(space_, [test = *symmetry_, limit](const Fields& given, const std::string& place) {
        require_symmetry(test.asymmetry(given), limit, place);
      });
}

/// An operator that includes the inverse mass is symmetric with the mass matrix, and any other without.
void Krylov::choose_method() {
  const bool is_on_volume = space_.is_weighted;
  bool is_weighted = is_on_volume;
  double asymmetry = symmetry_.emplace(space_, *apply_, zero_).asymmetry();
  if (is_on_volume && asymmetry > symmetry_->rounding()) {
    const SymmetryTest plain({space_.system}, *apply_, zero_);
    if (const double other = plain.asymmetry(); other < asymmetry)
      std::tie(symmetry_, asymmetry, is_weighted) = std::tuple(plain, other, false);
  }
  if (is_automatic_) {
    // Random vectors hardly see a smoothing operator, so an integral equation's asymmetry only looks slight.
    const double limit = is_on_volume ? kLargestAsymmetry : symmetry_->rounding();
    settings_.solver = asymmetry <= limit ? Solver::Cg : Solver::Gmres;
  } else {
    require_symmetry(asymmetry, kLargestAsymmetry,
                     "solving for " + quoted_list(space_.system.packing.names()));
  }
  if (settings_.solver == Solver::Cg) space_.is_weighted = is_weighted;
}

void Krylov::build_gmres() {
  if (settings_.restart) {
    gmres_ = gmres(space_, *settings_.restart, *settings_.restart);
    return;
  }
  const Communicator ranks = ranks_sharing(space_.system.packing.discretization(), *zero_.type().domain);
  const std::int64_t size = std::max<std::int64_t>(sum_over_ranks(ranks, std::ssize(zero_.values())), 1);
  const std::int64_t longest =
      std::clamp(std::min(size, kLargestBasis / size), kFirstRestart, kLongestRestart);
  gmres_ = gmres(space_, kFirstRestart, static_cast<int>(longest));
}

void Krylov::precondition(const Fields& given) {
  if (!space_.preconditioner) return;
  blocks_ =
      inverse_blocks(space_.system.packing, stencil_depth({{"", space_.system.linear(input(kUnknown))}}),
                     [&](const Field& x) { return (*apply_)(merged(given, {{kUnknown, x}}))["image"]; });
}

Krylov::Result Krylov::solve(const std::optional<Field>& rhs, const std::optional<Field>& guess, Fields given,
                             const std::string& place) {
  if (blocks_) given.emplace(kBlocks, *blocks_);
  double unit = 1;
  const auto residual_at = [&](const Field& x, const Field& correction) {
    return (*residual_)(merged(
        given, {{kUnknown, x}, {kCorrection, correction}, {kRhs, rhs.value_or(zero_)}, {kUnit, unit}}));
  };
  const auto norm = [](const Future& residual) { return std::sqrt(residual["square"].value()); };

  // A guess that is worse than none would only cost digits. With no data at all, zero is the solution.
  Future present = residual_at(zero_, zero_);
  unit = unit_for(present["peaks"].values(), space_.system.packing.discretization().precision());
  if (unit == 0) return {zero_, {0, {0}}};
  if (unit != 1) present = residual_at(zero_, zero_);
  const double scale = norm(present);
  if (guess)
    if (const Future guessed = residual_at(*guess, zero_); norm(guessed) <= scale) present = guessed;

  Convergence convergence(settings_, aim_, place, scale, norm(present));
  bool estimate_was_met = false;
  for (bool is_done = convergence.has_reached_aim(); !is_done;) {
    const double before = convergence.residual();
    present = residual_at(present["x"], correction(present["r"], given, convergence));
    if (!estimate_was_met && convergence.is_exhausted() && !convergence.has_reached_aim())
      give_up(convergence, false, given);
    const bool has_ended_early = !convergence.is_met();
    estimate_was_met = estimate_was_met || !has_ended_early;
    convergence.correct(norm(present));
    convergence.aim_at_tolerance();  // What is left now is mostly rounding.
    is_done = convergence.is_met() || convergence.is_exhausted() || has_ended_early ||
              convergence.residual() > 0.9 * before;
  }
  if (!convergence.is_met() && !(estimate_was_met && convergence.residual() <= acceptable_))
    give_up(convergence, estimate_was_met, given);
  return {present["x"], convergence.report()};
}

/// Each solve tries CG anew, so that its result does not depend on earlier ones.
Field Krylov::correction(const Field& residual, const Fields& given, Convergence& convergence) {
  if (convergence.is_by_cg()) {
    const double before = convergence.residual();
    try {
      return cg_->correction(residual, zero_, given, convergence);
    } catch (const UnfitForCg&) {
      if (!is_automatic_) throw;
    }
    convergence.change_to_gmres(before);
    if (!gmres_) build_gmres();
  }
  return gmres_->correction(residual, zero_, given, convergence);
}

void Krylov::give_up(const Convergence& convergence, bool estimate_was_met, const Fields& given) const {
  // Rounding alone does not leave a residual above that of zero.
  const bool is_singular = convergence.residual() >= 1;
  if (estimate_was_met && !convergence.is_exhausted() && !is_singular)
    convergence.fail(fmt::format("gets no further than a residual of {:.1e}", convergence.residual()),
                     "rounding allows no less, unless the operator is singular: raise the tolerance");
  std::string fix = estimate_was_met && is_singular ? "the operator seems singular: check its coefficients"
                    : convergence.is_exhausted()    ? "raise max_iterations"
                                                    : "raise restart";
  if (convergence.residual() < 1e-3) fix += " or the tolerance";
  if (const Packing& packing = space_.system.packing; packing.type().domain == Domain::volume()) {
    if (!space_.preconditioner && !is_complex(packing.dtype()))
      fix += ", or take the block Jacobi preconditioner";
    fix += "; if no boundary fixes the level of a field u, add -integral(u) to its rate";
  }
  if (convergence.is_by_cg())
    if (const double asymmetry = symmetry_->asymmetry(given); asymmetry > symmetry_->rounding())
      fix = fmt::format("use GMRES: the operator is not symmetric, by a relative {:.2g}", asymmetry);
  convergence.fail(
      fmt::format("{} {} iterations",
                  convergence.is_exhausted() ? "did not converge in" : "did not converge, and stalled after",
                  convergence.report().iterations),
      fix + "; and check that the boundary conditions leave one solution");
}

}  // namespace opflow
