#include <opflow/solver/linear/krylov_kit.hpp>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/discretization_impl.hpp>

namespace opflow {
namespace {

using Solver = SolverOptions::Solver;
using Preconditioner = SolverOptions::Preconditioner;

constexpr const char* kUnknown = SymmetryTest::kVector;

/// CG copes with less, such as interpolating a smooth coefficient at the nodes leaves.
constexpr double kLargestAsymmetry = 0.05;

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

/// Across how many faces a value can travel on its way to `result`.
int stencil_depth(const Expr& result) {
  std::unordered_map<Expr, int> depths;
  for (const Expr& e : postorder({&result, 1})) {
    int depth = 0;
    for (const Expr& operand : e.operands())
      depth = e.op() == Op::Tangent ? depth + depths.at(operand) : std::max(depth, depths.at(operand));
    depths[e] = depth + (crosses_faces(e.op()) ? 1 : 0);
  }
  return depths.at(result);
}

void check_methods(const SolverOptions& settings, const LinearSystem& system) {
  if (is_complex(system.packing.dtype()) &&
      (settings.solver == Solver::Cg || settings.preconditioner != Preconditioner::None))
    throw InputError(system.place(),
                     "CG and the block Jacobi preconditioner take only real unknowns, but these are complex",
                     "use GMRES without a preconditioner");
}

}  // namespace

KrylovKit::KrylovKit(LinearSystem system, const SolverOptions& settings, Kind kind)
    : settings_(settings),
      kind_(kind),
      is_automatic_(settings.solver == Solver::Automatic),
      space_{std::move(system)},
      zero_(space_.routine({{"zero", 0 * input(kUnknown)}}, {kUnknown})({})["zero"]) {
  const Packing& packing = space_.packing;
  check_methods(settings, space_);
  space_.is_weighted = packing.domain() == Domain::volume();
  if (is_complex(packing.dtype())) settings_.solver = Solver::Gmres;
  if (settings_.solver != Solver::Gmres) choose_method();
  if (has_blocks()) jacobi_.emplace(packing, stencil_depth(space_.linear(input(kUnknown))));
  if (!is_stage()) return;
  if (has_blocks()) apply();
  method(even_scaling(space_, has_blocks()).weighing, settings_.solver == Solver::Cg);
}

/// An operator that includes the inverse mass is symmetric with the mass matrix, and any other without.
void KrylovKit::choose_method() {
  const bool is_on_volume = space_.is_weighted;
  bool is_weighted = is_on_volume;
  double asymmetry = symmetry_.emplace(space_, apply(), zero_).asymmetry();
  if (is_on_volume && asymmetry > symmetry_->rounding()) {
    const SymmetryTest plain({LinearSystem(space_)}, apply(), zero_);
    if (const double other = plain.asymmetry(); other < asymmetry)
      std::tie(symmetry_, asymmetry, is_weighted) = std::tuple(plain, other, false);
  }
  if (is_automatic_) {
    // Random vectors hardly see a smoothing operator, so an integral equation's asymmetry only looks slight.
    const double limit = is_on_volume ? kLargestAsymmetry : symmetry_->rounding();
    settings_.solver = asymmetry <= limit ? Solver::Cg : Solver::Gmres;
  } else {
    if (asymmetry > kLargestAsymmetry && !is_stage()) require_boundary_conditions();
    const PlaceScope scope(Place{space_.place()});
    require_symmetry(asymmetry, kLargestAsymmetry);
  }
  if (settings_.solver == Solver::Cg) space_.is_weighted = is_weighted;
}

const Routine& KrylovKit::apply() {
  if (!apply_) apply_ = space_.routine({{"image", space_.linear(input(kUnknown))}}, {kUnknown});
  return *apply_;
}

KrylovKit::Kernels& KrylovKit::kernels(Weighing weighing) {
  if (!kernels_.contains(weighing)) {
    const KrylovSpace space = scaled(space_, weighing);
    kernels_.emplace(weighing, Kernels{space, Evaluator(space)});
  }
  return kernels_.at(weighing);
}

const KrylovMethod& KrylovKit::method(Weighing weighing, bool is_cg) {
  Kernels& built = kernels(weighing);
  std::unique_ptr<KrylovMethod>& wanted = is_cg ? built.cg : built.gmres;
  if (wanted) return *wanted;
  KrylovSpace space = built.space;
  // Weights by node have made the rows alike, and the mass matrix would undo that on a graded mesh.
  if (!is_cg && weighing == Weighing::ByNode) space.is_weighted = false;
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
  if (!has_blocks()) return;
  blocks_ =
      jacobi_->inverses([&](const Field& x) { return apply()(merged(given, {{kUnknown, x}}))["image"]; });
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

Fields KrylovKit::begin(Fields given) {
  if (is_stage()) unsurveyed_ = given;  // Each stage has its own time.
  given.insert(blocks_.begin(), blocks_.end());
  return given;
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
    }
    convergence.change_to_gmres();
  }
  return method(weighing, false).correction(residual, zero_, given, convergence);
}

}  // namespace opflow
