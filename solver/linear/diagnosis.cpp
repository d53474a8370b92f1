#include <opflow/solver/linear/diagnosis.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/expr/dtype.hpp>

namespace opflow {

/// A symmetric operator that ignores a constant gives no net rate, so the data must have none either.
void Diagnosis::require_solvable(const Iterate& origin, double unit, const Fields& arguments) const {
  if (!convergence_.is_by_cg() || !free_entry(kit_) ||
      kit_.symmetry().asymmetry(arguments) > kit_.symmetry().rounding())
    return;
  const auto [magnitude, net] = kit_.survey().means(origin.residual.plain);
  for (std::size_t i = 0; i < net.size(); ++i)
    if (is_free(kit_, i) && std::abs(net[i]) > bounds_.targets.acceptable * magnitude[i])
      throw NoSolution(
          current_place(),
          fmt::format("there is no solution: nothing fixes the level of '{}', and its sources and boundary "
                      "fluxes do not add up to zero, but to a mean rate of {:.3g}",
                      packing_.field_of(i), -net[i] * unit),
          fmt::format("give '{0}' a value on some boundary, or balance the sources; adding -integral({0}) to "
                      "its rate takes out their mean",
                      packing_.field_of(i)));
}

/// What makes the equation hard, as far as the survey tells.
std::string Diagnosis::advice() const {
  return cause_of_trouble() +
         (packing_.discretization().precision() == DType::Float32 ? "; or compute in float64" : "");
}

std::string Diagnosis::cause_of_trouble() const {
  if (kit_.is_stage()) return "a shorter step makes the stage easier";
  if (const std::optional<std::size_t> entry = free_entry(kit_))
    return fmt::format(
        "nothing fixes the level of '{0}': give it a value on some boundary, or add "
        "-integral({0}) to its rate",
        packing_.field_of(*entry));
  if (scaling_.contrast > 100 * kLeastContrast)
    return fmt::format(
        "the equations differ in strength by about {:.0e} from place to place: bring the "
        "coefficients closer together, or hold each good conductor at a boundary",
        scaling_.contrast);
  return "check that the boundary conditions leave one solution, and that no wave is at resonance";
}

void Diagnosis::fail_as_singular() const {
  throw NoConvergence(current_place(), "the equation is singular or nearly so: it has no solution, or many",
                      advice(), convergence_.report());
}

void Diagnosis::fail_to_converge(const Fields& arguments) const {
  if (kit_.preconditioning().kind() == Preconditioning::Kind::Direct &&
      convergence_.report().iterations < kit_.settings().max_iterations)
    fail_as_singular();
  std::string fix = convergence_.is_exhausted() ? "raise max_iterations" : "raise restart";
  if (packing_.domain() == Domain::volume() &&
      kit_.settings().preconditioner != SolverOptions::Preconditioner::Automatic)
    fix += ", or let the preconditioner be chosen automatically";
  if (convergence_.is_by_cg() && packing_.discretization().precision() == DType::Float32)
    fix += ", or GMRES if the operator is not symmetric";
  if (convergence_.is_by_cg())
    if (const double asymmetry = kit_.symmetry().asymmetry(arguments); asymmetry > kit_.symmetry().rounding())
      fix = fmt::format("use GMRES: the operator is not symmetric, by a relative {:.2g}", asymmetry);
  convergence_.fail(
      fmt::format("{} {} iterations{}",
                  convergence_.is_exhausted() ? "did not converge in" : "did not converge, and stalled after",
                  convergence_.report().iterations,
                  convergence_.residual() <= bounds_.targets.residual
                      ? ": the residual is small, but the error may not be"
                      : ""),
      fix + "; " + advice());
}

void Diagnosis::fail_to_rounding(const Iterate& present, const PerEntry& errors) const {
  const PerEntry limits = bounds_.acceptable(present);
  const std::size_t worst = std::ranges::mismatch(errors, limits, std::less_equal()).in1 - errors.begin();
  if (worst == errors.size())
    convergence_.fail(fmt::format("gets no further than a residual of {:.1e}; the tolerance is {:g}",
                                  convergence_.residual(), bounds_.targets.residual),
                      "rounding allows no less: raise the tolerance, or leave it out");
  convergence_.fail(
      fmt::format("cannot find '{}' to {:g} of its size: the equation is singular or nearly so, and rounding "
                  "leaves an error of about {:.0e} of it",
                  packing_.field_of(worst), bounds_.targets.acceptable,
                  bounds_.targets.acceptable * errors[worst] / limits[worst]),
      advice());
}

}  // namespace opflow
