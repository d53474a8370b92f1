#include <opflow/io/case/solver_section.hpp>

#include <opflow/solver/linear/krylov.hpp>

namespace opflow {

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
  if (const Entry* most = table.find("max_iterations")) settings.max_iterations = most->count();
  if (const Entry* tolerance = table.find("tolerance")) {
    settings.tolerance = tolerance->number();
    settings = tolerance->checking([&] { return checked(settings); });
  }
  if (const Entry* restart = table.find("restart")) {
    settings.restart = restart->count();
    settings = restart->checking([&] { return checked(settings); });
  }
  return settings;
}

}  // namespace opflow
