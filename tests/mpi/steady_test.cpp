#include <opflow/core/base/collectives.hpp>
#include <opflow/solver/eigen/eigenmodes.hpp>
#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/linear/assembled.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "comparing.hpp"
#include "support/diffusion.hpp"
#include "support/shapes.hpp"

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

TEST_CASE("multigrid takes about the serial number of iterations to the serial solution") {
  // The first has more vertices than the coarsest level.
  const Meshes meshes =
      GENERATE(in_parts({.cells = {21, 21}, .periodic = {true, false}, .element = "quadrilateral"}),
               cut(sample_mesh({Cells::Mixed3, Form::General})));
  std::vector<int> iterations;
  const auto solve = [&](const Discretization& dg) {
    State state(dg, {{"u", 0}});
    iterations.push_back(solve_steady(diffusion({.source = ripple(2)}), state, by_multigrid()).iterations);
    return Fields{{"u", state["u"]}};
  };
  check_like_serial(meshes, 2, solve, on_host(), 1e-8);
  CHECK(std::abs(iterations[0] - iterations[1]) <= 2);
}

TEST_CASE("Newton's method finds the serial solution, with whole factors and with incomplete ones") {
  const SolverOptions settings =
      GENERATE(SolverOptions{.solver = SolverOptions::Solver::Direct},
               SolverOptions{.preconditioner = SolverOptions::Preconditioner::BlockIlu});
  const auto solve = [&](const Discretization& dg) {
    State state(dg, {{"u", 0}});
    solve_steady(diffusion({.source = 5 * exp(input("u")), .scheme = ViscousScheme::Br1}), state, settings);
    return Fields{{"u", state["u"]}};
  };
  check_like_serial(cut(rough_box(2, 2)), 2, solve, on_host(), 1e-9);
}

TEST_CASE("the ranks' rows of a sparse matrix are those of one operator") {
  const Discretization dg(box_mesh({.cells = {3, 3}}, world()), 1, on_host());
  const BoundOperator op = bind(diffusion({.scheme = ViscousScheme::Br1}), dg);
  const SparseMatrix matrix = sparse_matrix(op, {{"u", {}}});
  const Field u = dg.interpolate(ripple(2));
  std::vector<double> whole;
  for (const auto& part : all_gather_lists(world(), u.values()))
    whole.insert(whole.end(), part.begin(), part.end());
  std::vector<double> image(matrix.rows);
  for (std::int64_t i = 0; i < matrix.rows; ++i)
    for (std::int64_t j = 0; j < matrix.columns; ++j) image[i] += matrix(i, j).real() * whole[j];
  CHECK(distance(image, op({{"u", u}}).at("u").values()) < 1e-10);
}

TEST_CASE("all ranks find the eigenvalues of a string") {
  const State state({box_mesh({.cells = {8}}, world()), 5, on_host()}, {{"u", 0}});
  const Spectrum found = eigenmodes(diffusion(), state, {.count = 2});
  for (const int k : {1, 2})
    CHECK(found.modes[k - 1].value.real() == Approx(-std::pow(k * std::numbers::pi, 2)).epsilon(1e-7));
}
