// GMRES for complex unknowns and on points, and the dense matrices of operators.
#include <numeric>

#include <opflow/core/base/error.hpp>
#include <opflow/solver/linear/dense_matrix.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;

TEST_CASE("GMRES takes as many iterations as a complex operator has eigenvalues", "[linear]") {
  // As a real operator it would have twice as many. Eleven fill more than one block of the basis.
  constexpr int kDistinct = 11;
  const Discretization dg(box_mesh({.cells = {1, 1}}), 1, test::on_host());
  const Domain points = Domain::points("p", 5 * kDistinct);
  std::vector<double> indices(points.count);
  std::iota(indices.begin(), indices.end(), 0);
  const Fields given{{"i", dg.field(indices, points)}};
  const Expr i = input("i"), eigenvalue = (2 + i % kDistinct) * exp(complex(0, 0.4 * (i % kDistinct)));

  LinearSolver solver(bind({{"u", eigenvalue * input("u")}}, dg), {.tolerance = 1e-12}, given);
  for (const Expr& rhs : {complex(cos(i), 1), 1 + i}) {
    const Field data = dg.evaluate(rhs, given);
    const Solution solution = solver.solve({{"u", data}});
    CHECK(solution.report.iterations == kDistinct);
    CHECK(test::distance(solution.fields.at("u").values(), dg.evaluate(rhs / eigenvalue, given).values()) <
          1e-11);
    CHECK(solver.solve({{"u", data}}, solution.fields).report.iterations == 0);
  }
}

TEST_CASE("Restarted GMRES solves a complex equation on a mesh", "[linear]") {
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const Discretization dg(box_mesh({.cells = {2, 2}}), 2, test::on_host(precision));
  const Expr u = input("u"), exact = complex(x() * x(), y());
  const BoundOperator op = bind({{"u", complex(9, 4) * u + grad(u)[0]}}, dg);
  const Fields rhs{{"u", dg.evaluate(complex(9, 4) * exact + 2 * x())}};
  const Solution solution =
      LinearSolver(op, {.preconditioner = SolverOptions::Preconditioner::None, .restart = 2}).solve(rhs);
  CHECK(solution.report.iterations > 2);
  CHECK(dg.evaluate(norm(u - exact), solution.fields).value() < (precision == DType::Float64 ? 1e-9 : 1e-5));

  CHECK_THROWS_WITH(LinearSolver(op, {.solver = SolverOptions::Solver::Cg}).solve(rhs),
                    says("only real unknowns"));
  CHECK_THROWS_WITH(
      LinearSolver(op, {.preconditioner = SolverOptions::Preconditioner::BlockJacobi}).solve(rhs),
      says("only real unknowns"));
}

TEST_CASE("The dense matrices of linear elements are those of the textbook", "[linear]") {
  const Discretization dg(box_mesh({.cells = {1}, .upper = {6}}), 1, test::on_host());
  const Expr u = input("u"), v = input("v");
  const BoundOperator op = bind({{"m", input("c") * mass(u) + x()}, {"d", 6 * grad(u) + integral(v)}}, dg);
  const DenseMatrix matrix = dense_matrix(op, {{"v", Domain::scalar()}, {"u", {}}}, {{"c", 10.0}});
  CHECK(std::tuple(matrix.rows, matrix.columns, matrix.is_complex) == std::tuple(4, 3, false));
  CHECK(test::distance(matrix.values, {0, 20, 10, 0, 10, 20, 6, -1, 1, 6, -1, 1}) < 1e-13);

  const DenseMatrix turned =
      dense_matrix(bind({{"r", complex(0, 1) * mass(u)}}, dg), {{"u", DType::Complex128}});
  CHECK(std::tuple(turned.rows, turned.columns, turned.is_complex) == std::tuple(2, 2, true));
  CHECK(std::abs(turned(1, 0) - std::complex(0.0, 1.0)) < 1e-14);
  CHECK_THROWS_WITH(turned(0, 2), says("no entry (0, 2) in 2 rows by 2 columns"));
}

TEST_CASE("There is no dense matrix of a nonlinear or a large operator", "[linear]") {
  const Discretization dg(box_mesh({.cells = {1}}), 1, test::on_host());
  const Expr u = input("u");
  CHECK_THROWS_WITH(dense_matrix(bind({{"r", u * u}}, dg), {{"u", {}}}), says("nonlinear"));
  CHECK_THROWS_WITH(dense_matrix(bind({{"r", u}}, dg), {{"v", {}}}), says("no input 'v'"));
  CHECK_THROWS_WITH(dense_matrix(bind({{"r", u}}, dg), {{"u", {}}}, {{"u", 1.0}}), says("given twice"));
  CHECK_THROWS_WITH(dense_matrix(bind({{"r", u}}, dg), {{"u", Domain::points("p", 2'000'000)}}),
                    says("half the memory"));
}
