// Newton's method for Liouville's equation, div grad u + exp(u) = 0: a loop of one's own around a solver.
#include <iostream>

#include <opflow/opflow.hpp>

using namespace opflow;

int main() {
  const Discretization dg(box_mesh({.cells = {8, 8}}), /*order=*/3);
  const Expr exact = log(8 / pow(1 + x() * x() + y() * y(), 2));

  // 1. The equation, linearized about the last iterate w. The exact solution gives the boundary values.
  const Expr u = input("u"), w = input("w");
  const ConservationLaw linearized{.fields = {u},
                                   .rhs = {{"u", exp(w) * (1 + u - w)}},
                                   .boundaries = {{"default", {{"u", exact}}}},
                                   .viscous_flux = {{"u", grad(u)}},
                                   .viscous_scheme = ViscousScheme::InteriorPenalty};

  // 2. One solver serves all iterations: w is an argument, so a new value of it compiles nothing.
  Field iterate = dg.interpolate(0);
  LinearSolver solver(bind(right_hand_side(linearized), dg), {.solver = SolverOptions::Solver::Cg},
                      {{"w", iterate}});
  const BoundOperator distances = bind({{"change", norm(u - w)}, {"error", norm(u - exact)}}, dg);

  // 3. The change is about squared in each iteration, until the error is that of the mesh.
  for (int iteration = 1; iteration <= 5; ++iteration) {
    const Solution solution = solver.solve(/*rhs=*/{{"u", 0}}, /*guess=*/{{"u", iterate}});
    const Future distance = distances.submit({{"u", solution.fields.at("u")}, {"w", iterate}});
    const double change = distance["change"].value(), error = distance["error"].value();
    std::cout << iteration << ": change " << change << ", error " << error << ", after "
              << solution.report.iterations << " iterations of CG\n";
    if (change < 1e-6) return error < 1e-6 ? 0 : 1;
    iterate = solution.fields.at("u");
    solver.set_arguments({{"w", iterate}});
  }
  return 1;
}
