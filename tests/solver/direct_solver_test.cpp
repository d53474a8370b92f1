#include <opflow/solver/linear/assembled.hpp>
#include <opflow/solver/linear/dense_matrix.hpp>

#include "support/catch.hpp"
#include "support/diffusion.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

void check_same_entries(const SparseMatrix& sparse, const DenseMatrix& dense) {
  REQUIRE(std::tie(sparse.rows, sparse.columns, sparse.is_complex) ==
          std::tie(dense.rows, dense.columns, dense.is_complex));
  double worst = 0;
  for (std::int64_t i = 0; i < dense.rows; ++i) {
    CHECK(std::is_sorted(sparse.column_indices.begin() + sparse.row_starts[i],
                         sparse.column_indices.begin() + sparse.row_starts[i + 1]));
    for (std::int64_t j = 0; j < dense.columns; ++j)
      worst = std::max(worst, std::abs(sparse(i, j) - dense(i, j)));
  }
  CHECK(worst < 1e-13 * magnitude(dense.values));
}

}  // namespace

TEST_CASE("colouring finds the matrix that unit vectors do, for each viscous scheme") {
  const auto scheme = GENERATE(ViscousScheme::InteriorPenalty, ViscousScheme::Br1, ViscousScheme::Ldg);
  const Discretization dg(sample_mesh({.kind = Cells::Mixed2, .form = Form::General, .cells = 4}), 1,
                          on_host());
  const BoundOperator op = bind(diffusion({.source = 1, .value = x(), .scheme = scheme}), dg);
  const SparseMatrix sparse = sparse_matrix(op, {{"u", {}}});
  check_same_entries(sparse, dense_matrix(op, {{"u", {}}}));
  CHECK(2 * std::ssize(sparse.values) < sparse.rows * sparse.columns);
}

TEST_CASE("a sparse matrix may be rectangular and complex, with several unknowns and results") {
  const Discretization dg(periodic_box(2, 2), 1, on_host());
  const Expr a = input("a"), v = input("v");
  const BoundOperator op = bind({{"flux", complex(1, input("k")) * (div(v) - lift(dot(jump(v), normal())))},
                                 {"slope", outer(grad(a), stack({1, x()}))}},
                                dg);
  const std::vector<std::pair<std::string, Type>> unknowns{{"v", Shape{2}}, {"a", {}}};
  check_same_entries(sparse_matrix(op, unknowns, {{"k", 3.0}}), dense_matrix(op, unknowns, {{"k", 3.0}}));
}

TEST_CASE("the sparse matrix of a nonlinear operator is that of its tangent") {
  const Discretization dg(periodic_box(2, 2), 2, on_host());
  const Expr u = input("u"), w = input("w");
  const BoundOperator op = bind({{"r", grad(exp(u)) + lift(jump(u * u) * normal())}}, dg);
  const BoundOperator by_hand = bind({{"r", grad(exp(w) * u) + lift(jump(2 * w * u) * normal())}}, dg);
  check_same_entries(sparse_matrix(op, {{"u", {}}}, {{"u", noise(dg)}}),
                     dense_matrix(by_hand, {{"u", {}}}, {{"w", noise(dg)}}));
  CHECK_THROWS_WITH(sparse_matrix(op, {{"u", {}}}), says("not linear") && says("'u'"));
}

TEST_CASE("an operator that couples distant elements has no sparse matrix") {
  const Discretization dg(periodic_box(1, 6), 1, on_host());
  const Expr u = input("u");
  CHECK_THROWS_WITH(sparse_matrix(bind({{"r", u + integral(u)}}, dg), {{"u", {}}}), says("distant elements"));
  CHECK_THROWS_WITH(sparse_matrix(bind({{"r", element_mean(u)}}, dg), {{"u", {}}}),
                    says("not on the volume"));
}

TEST_CASE("the default factors a small, an indefinite and a complex equation, but not a large elliptic one") {
  const Expr u = input("u"), exact = x() * y();
  const auto solved_by = [&](int cells, double k) {
    State state({box_mesh({.cells = {cells, cells, cells}, .element = "hexahedron"}), 2, on_host()},
                {{"u", 0}});
    const SolveReport report =
        solve_steady(diffusion({.source = k * k * (u - exact), .value = exact}), state);
    CHECK(largest_error(state, exact) < 1e-8);
    CHECK(std::ssize(report.residuals) == report.iterations + 1);
    return report.solver + " " + report.preconditioner;
  };
  CHECK(solved_by(2, 0) == "direct none");
  CHECK(solved_by(6, 0) == "cg multigrid");
  CHECK(solved_by(6, 13) == "direct none");

  const Discretization dg(rough_box(2, 3), 2, on_host());
  const BoundOperator damped = bind({{"u", diffusion()["u"] + complex(100, 10) * u}}, dg);
  const Fields wave{{"u", dg.interpolate(complex(sin(9 * x()), y()))}};
  const Solution found = LinearSolver(damped).solve(damped(wave));
  CHECK((found.report.solver == "direct" && found.report.iterations == 1));
  CHECK(distance(found.fields.at("u").values(), wave.at("u").values()) < 1e-11);
}

TEST_CASE("the direct solver pivots where the diagonal is zero") {
  // a' = b and b' = 2, with upwind values from the left: the rate of each field has only the other.
  const Expr a = input("a"), b = input("b");
  const Boundaries start{{"xmin", {{"a", 0}, {"b", 0}}}, {"xmax", {}}};
  const auto slope = [&](const Expr& q) { return grad(q)[0] - lift(min(normal()[0], 0) * jump(q, start)); };
  State state({box_mesh({.cells = {5}}), 2, on_host()}, {{"a", 0}, {"b", 0}});
  const SolveReport report = solve_steady({{"a", slope(b) - 2}, {"b", slope(a) - b}}, state,
                                          {.solver = SolverOptions::Solver::Direct});
  CHECK(report.iterations == 1);
  CHECK(state.evaluate(maximum(abs(a - x() * x()))).value() < 1e-12);
}

TEST_CASE("incomplete factors are exact for a flow along one line of elements") {
  const Expr u = input("u");
  const ConservationLaw law{.fields = {u},
                            .flux = {{"u", stack({u})}},
                            .rhs = {{"u", 2 * x()}},
                            .wave_speed = 1,
                            .boundaries = {{"xmin", {{"u", 0}}}, {"xmax", {}}}};
  State state({box_mesh({.cells = {20}}), 2, on_host()}, {{"u", 0}});
  CHECK(solve_steady(right_hand_side(law), state, {.preconditioner = SolverOptions::Preconditioner::BlockIlu})
            .iterations <= 2);
  CHECK(largest_error(state, x() * x()) < 1e-12);
}

TEST_CASE("an equation without a solution is called singular") {
  // No u can cancel the slope of the source.
  const Expr u = input("u");
  State state({box_mesh({.cells = {4}}), 1, on_host()}, {{"u", 0}});
  CHECK_THROWS_WITH(solve_steady({{"u", element_mean(u) + x()}}, state), says("singular"));
  CHECK_THROWS_WITH(solve_steady({{"u", u}}, state,
                                 {.solver = SolverOptions::Solver::Direct,
                                  .preconditioner = SolverOptions::Preconditioner::Multigrid}),
                    says("takes no preconditioner"));
}
