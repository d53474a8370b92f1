#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "comparing.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("a contrast between ranks is scaled away, though no rank sees it alone") {
  // Both ends are held at the fields' own constants, and there is no source.
  const Expr u = input("u"), v = input("v"), k = where(element_mean(x()) > 0.5, 1e-12, 1);
  const ConservationLaw law{.fields = {u, v},
                            .boundaries = {{"default", {{"u", 1}, {"v", 1e-18}}}},
                            .viscous_flux = {{"u", k * grad(u)}, {"v", grad(v)}},
                            .viscous_scheme = ViscousScheme::InteriorPenalty};
  State state({box_mesh({.cells = {6}}, world()), 2, on_host()}, {{"u", 0}, {"v", 0}});
  solve_steady(right_hand_side(law), state);
  const Expr error = max(maximum(abs(u - 1)), maximum(abs(1e18 * v - 1)));
  CHECK(state.discretization().evaluate(error, {{"u", state["u"]}, {"v", state["v"]}}).value() < 1e-6);
}
