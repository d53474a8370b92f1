#include <opflow/solver/linear/krylov_kit.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/discretization_impl.hpp>

namespace opflow {
namespace {

using Solver = SolverOptions::Solver;

constexpr const char* kUnknown = SymmetryTest::kVector;

/// Unless it is given, GMRES's restart grows from the first to the longest, while the basis has no more than
/// so many numbers on all ranks together.
constexpr std::int64_t kFirstRestart = 30, kLongestRestart = 480, kLargestBasis = 1 << 27;

void require_symmetry(double asymmetry, double limit) {
  if (asymmetry > limit)
    throw UnfitForCg(
        current_place(),
        fmt::format("CG needs a symmetric operator, but this one has a relative asymmetry of {:.2g}",
                    asymmetry),
        "use GMRES if there is advection; diffusion is symmetric if every boundary gives a value or a flux, "
        "which {} does not, and if a varying coefficient has quadrature");
}

/// Whether one entry drives another much more than that drives it. Random vectors miss this beside a field in
/// larger units, as a gas's energy is.
bool is_lopsided(const std::vector<PerEntry>& couplings) {
  constexpr double kUnlike = 4;
  for (std::size_t i = 0; i < couplings.size(); ++i)
    for (std::size_t j = 0; j < couplings.size(); ++j)
      if (couplings[i][j] > kUnlike * couplings[j][i] && couplings[j][i] > 0 &&
          couplings[i][j] > kLargestAsymmetry * std::sqrt(couplings[i][i] * couplings[j][j]))
        return true;
  return false;
}

/// Whether the operator is likely to be most of an iteration's work, and to take little time to build.
bool is_worth_fusing(const LinearSystem& system, const SolverOptions& settings, KrylovKit::Kind kind) {
  return settings.preconditioner == SolverOptions::Preconditioner::None ||
         system.packing.domain() != Domain::volume() ||
         (kind == KrylovKit::Kind::ImplicitStage && !system.arguments.contains(LinearSystem::kPoint));
}

}  // namespace

KrylovKit::KrylovKit(const LinearSystem& system, const SolverOptions& settings, Kind kind)
    : settings_(settings),
      kind_(kind),
      is_automatic_(settings.solver == Solver::Automatic || settings.solver == Solver::Direct),
      space_{is_worth_fusing(system, settings, kind) ? system : system.apart()},
      zero_(space_.routine({{"zero", 0 * input(kUnknown)}}, {kUnknown})({})["zero"]) {
  space_.is_weighted = space_.packing.domain() == Domain::volume();
  const Preconditioning::Traits traits = choose_method();
  preconditioning_ = std::make_shared<Preconditioning>(system, settings, traits);
  if (is_stage()) method(even_scaling(space_, is_preconditioned()).weighing, settings_.solver == Solver::Cg);
}

/// An operator that includes the inverse mass is symmetric with the mass matrix, and any other without.
Preconditioning::Traits KrylovKit::choose_method() {
  const bool is_on_volume = space_.is_weighted;
  if (is_complex(space_.packing.dtype())) {
    if (std::exchange(settings_.solver, Solver::Gmres) == Solver::Cg)
      throw InputError(space_.place(), "CG takes only real unknowns, but these are complex",
                       "let the solver be chosen automatically");
    return {is_stage(), HUGE_VAL, is_on_volume};
  }
  bool is_weighted = is_on_volume;
  double asymmetry = symmetry_.emplace(space_, apply(), zero_).asymmetry();
  if (is_on_volume && asymmetry > symmetry_->rounding()) {
    const SymmetryTest plain({LinearSystem(space_)}, apply(), zero_);
    if (const double other = plain.asymmetry(); other < asymmetry)
      std::tie(symmetry_, asymmetry, is_weighted) = std::tuple(plain, other, false);
  }
  if (is_automatic_) {
    if (is_on_volume && space_.packing.size() > 1 && is_lopsided(survey().couplings()))
      asymmetry = std::max(asymmetry, 1.0);
    // Random vectors hardly see a smoothing operator, so an integral equation's asymmetry only looks slight.
    const double limit = is_on_volume ? kLargestAsymmetry : symmetry_->rounding();
    settings_.solver = asymmetry <= limit ? Solver::Cg : Solver::Gmres;
  } else if (settings_.solver == Solver::Cg) {
    if (asymmetry > kLargestAsymmetry && !is_stage()) require_boundary_conditions();
    const PlaceScope scope(Place{space_.place()});
    require_symmetry(asymmetry, kLargestAsymmetry);
  }
  if (settings_.solver == Solver::Cg) space_.is_weighted = is_weighted;
  return {is_stage(), asymmetry, is_weighted || !(asymmetry <= kLargestAsymmetry)};
}

const Routine& KrylovKit::apply() {
  if (!apply_) apply_ = space_.routine({{"image", space_.linear(input(kUnknown))}}, {kUnknown});
  return *apply_;
}

KrylovKit::Kernels& KrylovKit::kernels(Weighing weighing) {
  if (!kernels_.contains(weighing)) {
    KrylovSpace space = scaled(space_, weighing);
    if (weighing == Weighing::ByPreconditioner) space.preconditioner = preconditioning_;
    kernels_.emplace(weighing, Kernels{space, Evaluator(space)});
  }
  return kernels_.at(weighing);
}

const KrylovMethod& KrylovKit::method(Weighing weighing, bool is_cg) {
  Kernels& built = kernels(weighing);
  std::unique_ptr<KrylovMethod>& wanted = is_cg ? built.cg : built.gmres;
  if (wanted) return *wanted;
  KrylovSpace space = built.space;
  // These have made the rows alike, and the mass matrix would undo that on a graded mesh.
  if (!is_cg && weighing >= Weighing::ByNode) space.is_weighted = false;
  wanted = is_cg ? make_cg(space) : make_gmres(space);
  return *wanted;
}

std::unique_ptr<KrylovMethod> KrylovKit::make_cg(const KrylovSpace& space) const {
  // Where GMRES can take over, any asymmetry is reason enough to leave an iteration that goes badly.
  const double limit = is_automatic_ ? symmetry_->rounding() : kLargestAsymmetry;
  return conjugate_gradients(space, [test = *symmetry_, limit](const Fields& given) {
    require_symmetry(test.asymmetry(given), limit);
  });
}

std::unique_ptr<KrylovMethod> KrylovKit::make_gmres(const KrylovSpace& space) const {
  if (settings_.restart) return gmres(space, *settings_.restart, *settings_.restart);
  const Communicator ranks = ranks_sharing(space_.dg(), space_.packing.domain());
  const std::int64_t size = std::max<std::int64_t>(sum_over_ranks(ranks, std::ssize(zero_.values())), 1);
  const std::int64_t longest =
      std::clamp(std::min(size, kLargestBasis / size), kFirstRestart, kLongestRestart);
  return gmres(space, kFirstRestart, static_cast<int>(longest));
}

void KrylovKit::precondition(const Fields& given) {
  unsurveyed_ = given;
  // What has defeated every preconditioner may be gone with the old arguments.
  if (!is_preconditioned() && !is_stage()) preconditioning_->choose(0);
  preconditioning_->update(given);
}

void KrylovKit::require_boundary_conditions() {
  const std::vector<Survey::Level>& levels = survey().levels();
  const auto open = std::ranges::find_if(levels, &Survey::Level::is_slope_free);
  if (open == levels.end()) return;
  const std::string field = space_.packing.field_of(open - levels.begin());
  throw InputError(
      space_.place(),
      fmt::format("no boundary condition holds '{}': adding a linear function to it changes no rate", field),
      fmt::format(
          "give each boundary a value of '{0}', or a viscous_flux.{0}, which is 0 for an insulated wall; "
          "a condition that is left empty, as {{}}, gives neither",
          field));
}

void KrylovKit::begin(const Fields& given) {
  if (is_stage()) unsurveyed_ = given;  // Each stage has its own time.
}

Survey& KrylovKit::survey() {
  if (!survey_) survey_.emplace(space_, apply(), zero_);
  if (unsurveyed_) survey_->reset(*std::exchange(unsurveyed_, std::nullopt));
  return *survey_;
}

/// Each solve tries CG anew, so that its result does not depend on earlier ones.
Field KrylovKit::correction(Weighing weighing, const Residual& residual, const Fields& given,
                            Convergence& convergence) {
  if (convergence.is_by_cg()) {
    try {
      return method(weighing, true).correction(residual, zero_, given, convergence);
    } catch (const UnfitForCg&) {
      if (!is_automatic_) throw;
      if (!is_stage() && preconditioning_->can_factor_soon())
        convergence.fail("has met an indefinite operator", "");
    }
    convergence.change_to_gmres();
  }
  return method(weighing, false).correction(residual, zero_, given, convergence);
}

}  // namespace opflow
