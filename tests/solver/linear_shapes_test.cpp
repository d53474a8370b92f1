#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "support/catch.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

double error_in(const State& state, const Expr& exact) {
  return state.discretization().evaluate(maximum(abs(input("u") - exact)), {{"u", state["u"]}}).value();
}

/// Of heat conduction with the boundary values of `exact`.
Operator conduction(const Expr& exact, const Expr& conductivity = 1) {
  return right_hand_side({.fields = {input("u")},
                          .boundaries = {{"default", {{"u", exact}}}},
                          .viscous_flux = {{"u", conductivity * grad(input("u"))}},
                          .viscous_scheme = ViscousScheme::InteriorPenalty});
}

}  // namespace

TEST_CASE("both solvers find a harmonic polynomial on every shape, and sooner with blocks") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const auto solver = GENERATE(SolverOptions::Solver::Cg, SolverOptions::Solver::Gmres);
  CAPTURE(kind, solver);
  const Discretization dg(sample_mesh({.kind = kind, .cells = kind == Cells::Pyramids ? 1 : 2}), 2,
                          on_host());
  const Expr exact = x() * y() + position(dimension_of(kind))[dimension_of(kind) - 1];
  std::vector<int> iterations;
  for (const auto preconditioner :
       {SolverOptions::Preconditioner::None, SolverOptions::Preconditioner::BlockJacobi}) {
    State state(dg, {{"u", 0}});
    iterations.push_back(
        solve_steady(conduction(exact), state,
                     {.solver = solver, .tolerance = 1e-11, .preconditioner = preconditioner})
            .iterations);
    CHECK(error_in(state, exact) < 1e-8);
  }
  CHECK(iterations[1] < iterations[0]);
}

TEST_CASE("blocks invert an operator that couples no elements, whatever their shapes") {
  const Discretization dg(sample_mesh({Cells::Mixed3, Form::General}), 2, on_host());
  const Expr a = input("a"), b = input("b");
  const BoundOperator op = bind({{"a", (2 + x()) * a + grad(b)[0] / 16}, {"b", 3 * b - element_mean(a)}}, dg);
  const Fields exact{{"a", noise(dg)}, {"b", noise(dg, {}, 2)}};
  const Solution found = LinearSolver(op, {.solver = SolverOptions::Solver::Gmres,
                                           .preconditioner = SolverOptions::Preconditioner::BlockJacobi})
                             .solve(op(exact));
  CHECK(found.report.iterations == 1);
  for (const auto& [name, field] : exact)
    CHECK(distance(found.fields.at(name).values(), field.values()) < 1e-12);
}

TEST_CASE("a contrast within one shape of a mixture is scaled away") {
  const Discretization dg(sample_mesh({.kind = Cells::Mixed2, .cells = 4}), 2, on_host());
  State state(dg, {{"u", 0}});
  solve_steady(conduction(1 + y(), where(element_mean(x()) > 0.75, 1e-12, 1)), state);
  CHECK(error_in(state, 1 + y()) < 1e-6);
}

TEST_CASE("a mixture is solved in float32") {
  State state({sample_mesh({Cells::Mixed3, Form::General}), 2, on_host(DType::Float32)}, {{"u", 0}});
  solve_steady(conduction(x() - 2 * z()), state,
               {.preconditioner = SolverOptions::Preconditioner::BlockJacobi});
  CHECK(error_in(state, x() - 2 * z()) < 1e-3);
}
