// Steady diffusion of a field u, for the tests of solvers.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

namespace opflow::test {

struct Diffusion {
  Expr source = 0;
  /// Of u, on the boundaries that are not insulated.
  Expr value = 0;
  Expr conductivity = 1;
  std::vector<std::string> insulated = {};
  ViscousScheme scheme = ViscousScheme::InteriorPenalty;
};

inline Operator diffusion(const Diffusion& problem = {}) {
  const Expr u = input("u");
  ConservationLaw law{.fields = {u},
                      .rhs = {{"u", problem.source}},
                      .viscous_flux = {{"u", problem.conductivity * grad(u)}},
                      .viscous_scheme = problem.scheme};
  std::vector<Boundaries::Condition> conditions;
  for (const std::string& name : problem.insulated) {
    conditions.emplace_back(name, NamedExprs());
    law.boundary_viscous_flux[name].emplace("u", 0);
  }
  if (!law.boundary_viscous_flux.contains("default"))
    conditions.emplace_back("default", NamedExprs{{"u", problem.value}});
  law.boundaries = Boundaries(conditions);
  return right_hand_side(law);
}

inline SolverOptions by_multigrid() { return {.preconditioner = SolverOptions::Preconditioner::Multigrid}; }

/// The largest distance of the state's u from `exact`, at any node.
inline double largest_error(const State& state, const Expr& exact) {
  return state.evaluate(maximum(length(input("u") - exact))).value();
}

}  // namespace opflow::test
