#include <opflow/io/case/solver_section.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

bool holds_on_some_face(const std::string& condition, const Entry& root, const Mesh& mesh) {
  const bool is_default = condition == "default";
  std::vector<bool> is_covered(mesh.links().size(), is_default);
  for (const Entry& other : root.members_of("boundary"))
    if (const auto group = std::ranges::find(mesh.boundaries(), other.name, &Group::name);
        group != mesh.boundaries().end())
      for (const std::int64_t face : group->members) is_covered[face] = other.name == condition;
  std::int64_t faces = 0;
  for (std::int64_t face = 0; face < std::ssize(is_covered); ++face)
    faces += is_covered[face] && mesh.is_boundary(face) ? 1 : 0;
  return sum_over_ranks(mesh.communicator(), faces) > 0;
}

}  // namespace

SolverOptions read_solver_settings(const Entry& table) {
  table.allow({"solver", "tolerance", "preconditioner", "max_iterations", "restart"});
  SolverOptions settings;
  if (const Entry* solver = table.find("solver"); solver && solver->string != "automatic") {
    if (solver->string != "cg" && solver->string != "gmres")
      solver->mismatch(R"("automatic", "cg" or "gmres")");
    settings.solver = solver->string == "cg" ? SolverOptions::Solver::Cg : SolverOptions::Solver::Gmres;
  }
  if (const Entry* preconditioner = table.find("preconditioner");
      preconditioner && preconditioner->string != "none") {
    if (preconditioner->string != "block_jacobi") preconditioner->mismatch(R"("none" or "block_jacobi")");
    settings.preconditioner = SolverOptions::Preconditioner::BlockJacobi;
  }
  if (const Entry* tolerance = table.find("tolerance")) {
    if (tolerance->number() <= 0 || tolerance->number() >= 1) tolerance->mismatch("a number between 0 and 1");
    settings.tolerance = tolerance->number();
  }
  if (const Entry* most = table.find("max_iterations")) settings.max_iterations = most->count();
  if (const Entry* restart = table.find("restart")) settings.restart = restart->count();
  return settings;
}

void require_steady_conditions(const Entry& root, const ConservationLaw& law, const Mesh& mesh) {
  // A flow may leave through an open boundary, and a source term may bring its own condition.
  const auto may_hold = [](const auto& source) {
    return std::ranges::any_of(postorder({&source.second, 1}),
                               [](const Expr& e) { return e.op() == Op::Lift; });
  };
  if (law.viscous_flux.empty() || !law.flux.empty() || std::ranges::any_of(law.rhs, may_hold)) return;
  for (const Entry& boundary : root.members_of("boundary"))
    if (boundary.kind == Entry::Kind::Table && boundary.table().empty() &&
        holds_on_some_face(boundary.name, root, mesh))
      boundary.fail(
          "an empty condition gives neither a value nor a flux, so steady diffusion has many solutions",
          fmt::format("write {{viscous_flux.{0} = 0}} for an insulated wall, or {{{0} = VALUE}}; a model "
                      "calls these \"neumann\" and \"dirichlet\"",
                      law.viscous_flux.begin()->first));
}

}  // namespace opflow
