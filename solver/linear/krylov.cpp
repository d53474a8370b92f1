#include <opflow/solver/linear/krylov.hpp>

#include <limits>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/linear/refinement.hpp>

namespace opflow {

SolverOptions checked(SolverOptions settings) {
  const auto require = [](bool holds, std::string_view name, double value, std::string_view fix) {
    if (!holds) throw InputError(place_or("SolverOptions"), fmt::format("{} is {}", name, value), fix);
  };
  const double tolerance = settings.tolerance.value_or(0.5);
  require(tolerance > 0 && tolerance < 1, "the tolerance", tolerance, "give a number between 0 and 1");
  require(settings.max_iterations > 0, "max_iterations", settings.max_iterations, "give a positive number");
  require(settings.restart.value_or(1) > 0, "restart", settings.restart.value_or(1),
          "give a positive number");
  if (settings.solver == SolverOptions::Solver::Cg && std::exchange(settings.restart, std::nullopt))
    log_warning(place_or("SolverOptions::restart"), "only GMRES restarts, so this has no effect",
                "leave it out");
  return settings;
}

double epsilon(DType precision) {
  return precision == DType::Float32 ? std::numeric_limits<float>::epsilon()
                                     : std::numeric_limits<double>::epsilon();
}

Krylov::Krylov(LinearSystem system, const SolverOptions& settings, Kind kind)
    : kit_(std::make_shared<KrylovKit>(std::move(system), settings, kind)) {}

void Krylov::precondition(const Fields& given) { kit_->precondition(given); }

Krylov::Result Krylov::solve(const std::optional<Field>& rhs, const std::optional<Field>& guess, Fields given,
                             const std::string& place) {
  const PlaceScope scope(Place{place});
  return refine(*kit_, rhs.value_or(kit_->zero()), guess, kit_->begin(std::move(given)));
}

}  // namespace opflow
