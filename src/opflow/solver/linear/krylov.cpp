#include <opflow/solver/linear/krylov.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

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

constexpr const char* kUnknown = "(x)";
constexpr const char* kCorrection = "(correction)";
constexpr const char* kRhs = "(rhs)";
constexpr const char* kUnit = "(unit)";
constexpr const char* kBlocks = "(blocks)";

/// CG copes with less, such as interpolating a smooth coefficient at the nodes leaves.
constexpr double kLargestAsymmetry = 0.05;

/// Values without any smoothness, the same in every run.
Field noise(const Packing& packing, std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<double> values(size);
  for (double& value : values) value = static_cast<double>(random()) / 0x1p31 - 1;
  return packing.discretization().field(values, packing.type());
}

/// u.Av - v.Au for two random vectors, relative to the size that either term can be expected to have.
double asymmetry(const KrylovSpace& space, const Fields& probes, std::size_t size) {
  const Expr u = input("(u)"), v = input("(v)"), au = input("(Au)"), av = input("(Av)");
  const Expr with_av = space.products({u, av}, av), with_v = space.products({au, v}, v);
  const Expr ratio = abs(with_av[0] - with_v[0]) / (sqrt(with_av[1]) * sqrt(with_v[1]));
  return space.routine({{"ratio", ratio}}, {}, probes)({})["ratio"].value() * std::sqrt(size);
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
  constexpr int kOrdinary = 16;
  const double peak = std::ranges::max(peaks);
  const double least =
      precision == DType::Float32 ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  if (!std::ranges::all_of(peaks, [](double entry) { return std::isfinite(entry); })) return 1;
  if (peak < least / epsilon(precision)) return 0;
  return std::abs(std::ilogb(peak)) < kOrdinary ? 1 : std::ldexp(1.0, std::ilogb(peak));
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
  require(settings.restart > 0, "restart", settings.restart, "give a positive number");
}

double epsilon(DType precision) {
  return precision == DType::Float32 ? std::numeric_limits<float>::epsilon()
                                     : std::numeric_limits<double>::epsilon();
}

Krylov::Krylov(LinearSystem system, const SolverOptions& settings)
    : settings_(settings),
      space_{std::move(system)},
      zero_(space_.routine({{"zero", 0 * input(kUnknown)}}, {kUnknown})({})["zero"]) {
  const Packing& packing = space_.system.packing;
  check_methods(settings, packing);
  settings_.tolerance =
      settings.tolerance.value_or(packing.discretization().precision() == DType::Float32 ? 1e-6 : 1e-10);
  if (!settings.tolerance) acceptable_ = 1e4 * *settings_.tolerance;
  space_.is_weighted = packing.type().domain == Domain::volume();
  if (settings.solver == Solver::Cg || settings.preconditioner != Preconditioner::None)
    apply_ = space_.routine({{"image", space_.system.linear(input(kUnknown))}}, {kUnknown});
  if (settings.solver == Solver::Cg) choose_inner_product();
  if (settings.preconditioner == Preconditioner::BlockJacobi) {
    space_.system.arguments.emplace(kBlocks, placeholder(packing.discretization(), block_type(packing)));
    space_.preconditioner = [packing](const Expr& r) { return apply_blocks(packing, input(kBlocks), r); };
  }
  residual_ = residual_routine(space_);
  method_ = settings.solver == Solver::Cg ? conjugate_gradients(space_) : gmres(space_, settings.restart);
}

/// An operator that includes the inverse mass is symmetric with the mass matrix, and any other without.
void Krylov::choose_inner_product() {
  const Packing& packing = space_.system.packing;
  const Communicator ranks = ranks_sharing(packing.discretization(), *packing.type().domain);
  const std::size_t own = zero_.values().size(), size = sum_over_ranks(ranks, static_cast<std::int64_t>(own));
  const Field u = noise(packing, own, 2 * ranks.rank() + 1), v = noise(packing, own, 2 * ranks.rank() + 2);
  const Fields probes{{"(u)", u},
                      {"(v)", v},
                      {"(Au)", (*apply_)({{kUnknown, u}})["image"]},
                      {"(Av)", (*apply_)({{kUnknown, v}})["image"]}};
  asymmetry_ = asymmetry(space_, probes, size);
  if (space_.is_weighted && asymmetry_ > 1e3 * epsilon(*u.type().dtype)) {
    const double plain = asymmetry({space_.system}, probes, size);
    space_.is_weighted = asymmetry_ <= plain;
    asymmetry_ = std::min(asymmetry_, plain);
  }
  if (asymmetry_ > kLargestAsymmetry)
    throw InputError(complaint(
        fmt::format("solving for {}", quoted_list(packing.names())),
        fmt::format("CG needs a symmetric operator, but this one has a relative asymmetry of {:.2g}",
                    asymmetry_),
        "use GMRES; quadrature makes a viscous term with a varying coefficient symmetric"));
}

void Krylov::precondition(const Fields& given) {
  if (!space_.preconditioner) return;
  blocks_ =
      inverse_blocks(space_.system.packing, stencil_depth({{"", space_.system.linear(input(kUnknown))}}),
                     [&](const Field& x) { return (*apply_)(merged(given, {{kUnknown, x}}))["image"]; });
}

Krylov::Result Krylov::solve(const std::optional<Field>& rhs, const std::optional<Field>& guess, Fields given,
                             const std::string& place) const {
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

  Convergence convergence(settings_, place, scale, norm(present));
  while (!convergence.is_met()) {
    const double before = convergence.residual();
    present = residual_at(present["x"], method_->correction(present["r"], zero_, given, convergence));
    const bool estimate_was_met = convergence.is_met();
    convergence.correct(norm(present));
    const bool has_stalled = convergence.residual() > before * (estimate_was_met ? 0.9 : 0.9999);
    if (estimate_was_met && has_stalled && convergence.residual() <= acceptable_) break;
    if (!convergence.is_met() && (has_stalled || convergence.is_exhausted()))
      give_up(convergence, estimate_was_met);
  }
  return {present["x"], convergence.report()};
}

void Krylov::give_up(const Convergence& convergence, bool estimate_was_met) const {
  if (estimate_was_met && !convergence.is_exhausted())
    convergence.fail(fmt::format("gets no further than a residual of {:.1e}", convergence.residual()),
                     "rounding allows no less, unless the operator is singular: raise the tolerance");
  std::string fix = convergence.is_exhausted() ? "raise max_iterations" : "raise restart";
  if (const Packing& packing = space_.system.packing; packing.type().domain == Domain::volume()) {
    if (!space_.preconditioner && !is_complex(packing.dtype()))
      fix += ", or take the block Jacobi preconditioner";
    fix += "; if no boundary fixes the level of a field u, add -integral(u) to its rate";
  }
  if (asymmetry_ > 1e3 * epsilon(*zero_.type().dtype)) fix = "use GMRES: the operator is not quite symmetric";
  convergence.fail(
      fmt::format("{} {} iterations",
                  convergence.is_exhausted() ? "did not converge in" : "did not converge, and stalled after",
                  convergence.report().iterations),
      fix + "; and check that the boundary conditions leave one solution");
}

}  // namespace opflow
