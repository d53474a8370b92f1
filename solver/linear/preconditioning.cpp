#include <opflow/solver/linear/preconditioning.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/linear/symmetry.hpp>
#include <opflow/solver/multigrid/multigrid.hpp>
#include <opflow/solver/sparse/block_lu.hpp>

namespace opflow {
namespace {

// The direct solver's flops: what multigrid could hardly beat, what incomplete factors could not, and what is
// less than a slow attempt at something else is likely to cost.
constexpr double kFewFlops = 5e8, kSomeFlops = 5e9, kTolerableFlops = 1e11;
/// Below it, diffusion dominates on the scale of an element.
constexpr double kDiffusiveAsymmetry = 0.3;

/// Planning a factorisation takes time too. A mesh with more unknowns has too many flops, unless it is a
/// line.
bool may_take_only(double flops, const Packing& packing) {
  const Discretization& dg = packing.discretization();
  return dg.mesh().dimension() == 1 || static_cast<double>(dg.total_node_count()) * packing.size() <
                                           flops / (dg.mesh().dimension() == 2 ? 5e3 : 2e4);
}

}  // namespace

Preconditioning::Preconditioning(LinearSystem system, const SolverOptions& settings, const Traits& traits)
    : system_(std::move(system)), traits_(traits), candidates_(candidates_for(settings)) {
  if (traits.is_stage) skip_unaffordable();  // Its kernels are built ahead.
  if (kind() == Kind::None) return;
  if (system_.packing.domain() != Domain::volume())
    throw InputError(system_.place(),
                     fmt::format("the unknowns are not on the volume, as \"{}\" needs", name()),
                     "leave the solver and the preconditioner to be chosen automatically");
  if (is_complex(system_.packing.dtype()) && kind() != Kind::Direct)
    throw InputError(system_.place(),
                     fmt::format("\"{}\" takes only real unknowns, but these are complex", name()),
                     "use the direct solver, or GMRES without a preconditioner");
}

std::vector<Preconditioning::Candidate> Preconditioning::candidates_for(const SolverOptions& settings) const {
  using Named = SolverOptions::Preconditioner;
  if (settings.solver == SolverOptions::Solver::Direct) return {{Kind::Direct}};
  switch (settings.preconditioner) {
    case Named::None: return {{Kind::None}};
    case Named::BlockJacobi: return {{Kind::BlockJacobi}};
    case Named::BlockIlu: return {{Kind::BlockIlu}};
    case Named::Multigrid: return {{Kind::Multigrid}};
    case Named::Automatic: break;
  }
  if (system_.packing.domain() != Domain::volume()) return {{Kind::None}};
  const bool may_factor = settings.solver == SolverOptions::Solver::Automatic;
  const bool is_real = !is_complex(system_.packing.dtype());
  std::vector<Candidate> list;
  // Newton's method is surer with factors, and needs few of them.
  if (traits_.is_stage && may_factor && system_.arguments.contains(LinearSystem::kPoint))
    list.push_back({Kind::Direct, kFewFlops / 100});
  if (traits_.is_stage) list.push_back({Kind::None});
  const bool is_symmetric = traits_.asymmetry <= kLargestAsymmetry;
  const bool is_diffusive = traits_.asymmetry <= kDiffusiveAsymmetry;
  // A complex equation is seldom definite, so the others would most likely stall.
  if (may_factor && !traits_.is_stage && !system_.packing.split_fields().empty())
    list.push_back({Kind::Direct});
  if (may_factor && is_real) list.push_back({Kind::Direct, is_diffusive ? kFewFlops : kSomeFlops});
  if (is_real && is_diffusive) list.push_back({Kind::Multigrid});
  if (is_real && !is_symmetric) list.push_back({Kind::BlockIlu});
  if (is_real && !is_diffusive && !traits_.is_stage) list.push_back({Kind::Multigrid});
  if (may_factor) list.push_back({Kind::Direct});
  // It alone solves a singular equation of any kind, if that has a solution.
  list.push_back({Kind::None});
  return list;
}

std::string Preconditioning::name() const {
  constexpr std::array kNames{"none", "block_jacobi", "block_ilu", "multigrid", "direct"};
  return kNames[static_cast<int>(kind())];
}

int Preconditioning::patience() const {
  constexpr std::array kIterations{300, 5000, 600, 200, 60};
  return kIterations[static_cast<int>(kind())];
}

std::shared_ptr<DirectSolver> Preconditioning::direct() {
  if (!direct_) direct_ = std::make_shared<DirectSolver>(system_);
  return direct_;
}

bool Preconditioning::is_affordable(const Candidate& candidate) {
  if (candidate.kind != Kind::Direct || candidates_.size() == 1) return true;
  return may_take_only(candidate.most_flops, system_.packing) && direct()->cost().fits &&
         direct()->cost().flops <= candidate.most_flops;
}

void Preconditioning::skip_unaffordable() {
  while (!is_affordable(candidates_[choice_])) choose(choice_ + 1);
}

bool Preconditioning::has_stronger() {
  return kind() != Kind::Direct &&
         std::ranges::any_of(std::span(candidates_).subspan(choice_ + 1), [&](const Candidate& later) {
           return later.kind != Kind::None && is_affordable(later);
         });
}

bool Preconditioning::can_factor_soon() {
  return kind() != Kind::Direct &&
         std::ranges::count(std::span(candidates_).subspan(choice_), Kind::Direct, &Candidate::kind) > 0 &&
         is_affordable({Kind::Direct, kTolerableFlops});
}

std::shared_ptr<Preconditioner> Preconditioning::make(Kind kind) {
  const Mesh& mesh = system_.dg().mesh();
  switch (kind) {
    case Kind::BlockJacobi:
      return std::make_shared<BlockLu>(system_, single_elements(mesh), 0, BlockLu::Fill::None);
    case Kind::BlockIlu:
      return std::make_shared<BlockLu>(system_, patches(mesh), system_.depth(), BlockLu::Fill::None);
    case Kind::Multigrid: return make_multigrid(system_, traits_.is_strong);
    case Kind::Direct: return direct();
    default: unreachable();
  }
}

void Preconditioning::choose(int choice) {
  choice = std::clamp(choice, 0, static_cast<int>(candidates_.size()) - 1);
  if (std::exchange(choice_, choice) != choice) present_.reset();
}

void Preconditioning::update(const Fields& given) {
  const PlaceScope scope(Place{place_or(system_.place())});
  given_ = given;
  skip_unaffordable();
  if (kind() == Kind::None) return;
  try {
    if (!present_) present_ = make(kind());
    present_->update(given);
  } catch (const InternalError&) {
    throw;
  } catch (const Error& unfit) {
    log_debug(unfit.what());
    if (!fall_back()) throw;
  }
}

bool Preconditioning::fall_back() {
  const int last = static_cast<int>(candidates_.size()) - 1;
  if (choice_ == last) return false;
  choose(kind() == Kind::Direct ? last : choice_ + 1);
  update(Fields(given_));
  return true;
}

}  // namespace opflow
