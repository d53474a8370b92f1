#include <opflow/solver/linear/linear_solver.hpp>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/io/mesh/read_mesh.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "probes.hpp"
#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using enum SolverOptions::Solver;
using SolverOptions::Preconditioner::BlockJacobi, SolverOptions::Preconditioner::None;

/// The Laplacian of u by the symmetric interior penalty method, with u = `data` on the boundary.
Expr laplacian(const Expr& u, const Expr& data, double penalty = 1) {
  const Boundaries mirror{{"default", {{"u", 2 * data - u}}}};
  const Expr n = normal(), step = jump(u, mirror);
  const Expr size = element_volume();
  const Expr sigma =
      penalty * pow(order() + 1, 2) * face_area() / min(interior(size), exterior(size, mirror));
  return div(grad(u)) - lift(dot(n, jump(grad(u), mirror)) / 2 + sigma * step) + weak_div(lift(n * step)) / 2;
}

/// A cubic, which order 3 solves exactly, from its Laplacian and its boundary values.
struct Poisson {
  explicit Poisson(int dimension, const DiscretizationOptions& options = on_host(), int cells = 2)
      : s(dot(position(dimension), stack(std::vector<Expr>(dimension, 1.0)))),
        rates{{"u", laplacian(u, pow(s, 3), 2) - 6 * dimension * s}},
        state({rough_box(dimension, cells), 3, options}, {{"u", 0}}) {}

  SolveReport solve(const SolverOptions& settings) { return solve_steady(rates, state, settings); }
  double error() const { return value_in(state, norm(u - pow(s, 3))); }

  Expr u = input("u"), s;
  Operator rates;
  State state;
};

}  // namespace

TEST_CASE("reference table E: Poisson's equation by the interior penalty method") {
  const auto folder = shared_path("reference");
  if (!folder) return;
  const Expr u = input("u"), mode = sin(pi() * x()) * sin(pi() * y()), exact = mode + exp(x()) * cos(y());
  int checked = 0;
  for (const auto& row : read_csv(*folder / "poisson2d.csv")) {
    const int p = std::stoi(row.at("order"));
    const double penalty = std::stod(row.at("penalty_C"));
    if (!row.at("mesh").starts_with("Maxwell05") || (penalty > 1 && p > 2)) continue;
    CAPTURE(p, penalty);
    State state({read_mesh(*folder / "meshes/Maxwell05.msh"), p, on_host()}, {{"u", 0}});
    solve_steady({{"u", laplacian(u, exact, penalty) + 2 * pi() * pi() * mode}}, state,
                 {.solver = Cg, .tolerance = 1e-13, .preconditioner = BlockJacobi});
    const double size = std::stod(row.at("norm_u")), tolerance = (penalty > 1 ? 1e-9 : 1e-11) * size;
    CHECK(std::abs(value_in(state, norm(u)) - size) < tolerance);
    CHECK(std::abs(value_in(state, norm(u - exact)) - std::stod(row.at("error_u"))) < tolerance);
    ++checked;
  }
  CHECK(checked == 6);
}

TEST_CASE("both solvers find the steady state of an affine operator, in every dimension") {
  const int d = GENERATE(1, 2, 3);
  const SolverOptions::Solver solver = GENERATE(Cg, Gmres);
  CAPTURE(d, solver);
  Poisson problem(d, on_host(), d == 3 ? 1 : 2);
  const SolveReport report = problem.solve({.solver = solver, .tolerance = 1e-12});
  CHECK(problem.error() < 1e-8);
  CHECK(std::ssize(report.residuals) == report.iterations + 1);
  CHECK(report.residuals.front() == 1);
  const double data =
      value_in(Poisson(d, on_host(), d == 3 ? 1 : 2).state, norm(problem.rates.results()[0].second));
  CHECK(value_in(problem.state, norm(problem.rates.results()[0].second)) / data ==
        Approx(report.residuals.back()).epsilon(0.01).margin(1e-15));
  CHECK(problem.solve({.solver = solver, .tolerance = 1e-11}).iterations == 0);
}

TEST_CASE("solves on a device agree with the host, and repeat bit for bit") {
  if (!has_opencl()) return;
  const SolverOptions::Solver solver = GENERATE(Cg, Gmres);
  Poisson first(1, {}, 9), host(1, on_host(), 9);
  Poisson second = first;
  const SolverOptions settings{.solver = solver, .tolerance = 1e-11, .preconditioner = BlockJacobi};
  const SolveReport report = first.solve(settings);
  CHECK(second.solve(settings).residuals == report.residuals);
  CHECK(second.state["u"].values() == first.state["u"].values());
  CHECK(host.solve(settings).iterations == Approx(report.iterations).epsilon(0.1));
  CHECK(first.error() < 1e-8);
}

TEST_CASE("k distinct eigenvalues take k iterations, on any domain and with several unknowns") {
  const SolverOptions::Solver solver = GENERATE(Cg, Gmres);
  const Domain domain = GENERATE(Domain::volume(), Domain::element());
  const Discretization dg(rough_box(2, 2), 2, on_host());
  const Expr a = input("a"), b = input("b");
  // The eigenvalues are 1 and 3, and 7.
  const BoundOperator op =
      bind({{"a", 2 * a + b[0] + input("c")}, {"b", stack({a + 2 * b[0], 7 * b[1]})}}, dg);
  const Fields exact{{"a", noise(dg, domain)}, {"b", noise(dg, {domain, Shape{2}}, 2)}, {"c", 5}};
  LinearSolver linear(op, {.solver = solver, .preconditioner = None}, {{"c", 5}});
  const Solution found = linear.solve(op(exact));
  CHECK(found.report.iterations == 3);
  for (const char* name : {"a", "b"})
    CHECK(distance(found.fields.at(name).values(), exact.at(name).values()) < 1e-13);
  CHECK(linear.solve(op(exact), found.fields).report.iterations == 0);
}

TEST_CASE("CG takes the plain inner product for an operator without the inverse mass") {
  const Discretization dg(rough_box(2, 2), 2, on_host());
  const Expr u = input("u");
  const BoundOperator stiffness = bind({{"u", -mass(laplacian(u, 0))}}, dg);
  const Field exact = noise(dg);
  const Solution found =
      LinearSolver(stiffness, {.solver = Cg, .tolerance = 1e-12}).solve(stiffness({{"u", exact}}));
  CHECK(distance(found.fields.at("u").values(), exact.values()) < 1e-9);
}

TEST_CASE("GMRES solves steady advection, with residuals that never rise, for any restart") {
  const int restart = GENERATE(3, 8, 9, 100);
  CAPTURE(restart);
  const Expr u = input("u"), exact = pow(x() - y(), 2) + x();
  ConservationLaw law = advection(2);
  law.boundaries = {{"default", {{"u", exact}}}};
  law.rhs.emplace("u", 1);
  State state({rough_box(2, 2), 2, on_host()}, {{"u", 0}});
  const SolveReport report =
      solve_steady(right_hand_side(law), state, {.tolerance = 1e-10, .restart = restart});
  CHECK(value_in(state, norm(u - exact)) < 1e-8);
  CHECK(std::ranges::is_sorted(report.residuals, std::greater()));
  CHECK_THROWS_WITH(solve_steady(right_hand_side(law), state, {.solver = Cg}),
                    says("symmetric") && says("use GMRES"));
}

TEST_CASE("block Jacobi holds exactly each element's coupling with itself, whatever the stencil") {
  // Upwind derivatives along a line of elements make a block triangular matrix, with neighbours up to
  // `depth` away. With the exact blocks it is the identity plus a nilpotent part, of index `cells`.
  const int cells = 5, depth = GENERATE(0, 1, 2, 3);
  CAPTURE(depth);
  const Discretization dg(rough_box(1, cells), 4, on_host());
  const Boundaries open{{"default", {}}};
  const Expr a = input("a"), b = input("b");
  Expr carried = a;
  for (int i = 0; i < depth; ++i) carried = lift(where(normal() < 0, jump(carried, open), 0)) / 50;
  const BoundOperator op =
      bind({{"a", (2 + x()) * a + carried + grad(b) / 9}, {"b", exp(x()) * b - a / 3}}, dg);
  const Fields exact{{"a", noise(dg)}, {"b", noise(dg, {}, 2)}};
  const Solution found =
      LinearSolver(op, {.tolerance = 1e-12, .preconditioner = BlockJacobi}).solve(op(exact));
  CHECK(found.report.iterations <= (depth == 0 ? 1 : cells));
  CHECK(distance(found.fields.at("a").values(), exact.at("a").values()) < 1e-10);
  CHECK(LinearSolver(op, {.tolerance = 1e-12, .preconditioner = None}).solve(op(exact)).report.iterations >
        3 * cells);
}

TEST_CASE("block Jacobi saves both solvers iterations on Poisson's equation") {
  const SolverOptions::Solver solver = GENERATE(Cg, Gmres);
  Poisson plain(2);
  Poisson preconditioned = plain;
  CHECK(preconditioned.solve({.solver = solver, .preconditioner = BlockJacobi}).iterations <
        0.7 * plain.solve({.solver = solver, .preconditioner = None}).iterations);
  CHECK(preconditioned.error() < 1e-6);
  CHECK_THROWS_WITH(solve_steady({{"u", grad(plain.u)[0] + 1}}, plain.state, {.preconditioner = BlockJacobi}),
                    says("the block of element") && says("singular"));
}

TEST_CASE("CG solves the viscous terms of a law, in every scheme and with a coefficient that varies") {
  const ViscousScheme scheme =
      GENERATE(ViscousScheme::Br1, ViscousScheme::Ldg, ViscousScheme::InteriorPenalty);
  CAPTURE(scheme);
  const Expr u = input("u"), exact = x() - 3 * y();
  const ConservationLaw law{.fields = {u},
                            .rhs = {{"u", 3 - 2 * x()}},
                            .boundaries = {{"default", {{"u", exact}}}},
                            .viscous_flux = {{"u", (1 + x() * x() + y()) * grad(u)}},
                            .viscous_scheme = scheme};
  State state({rough_box(2, 3), 3, on_host()}, {{"u", 0}});
  solve_steady(right_hand_side(law), state,
               {.solver = Cg, .preconditioner = BlockJacobi, .max_iterations = 300});
  CHECK(value_in(state, norm(u - exact)) < 1e-7);
}

TEST_CASE("large data and tiny data lose no digits, and no data gives zero") {
  const double scale = GENERATE(1e-30, 0.0, 1e30);
  const Expr u = input("u");
  State state({rough_box(1, 4), 2, on_host()}, {{"u", 1}});
  solve_steady({{"u", laplacian(u, input("g"))}}, state, {.solver = Cg, .tolerance = 1e-13}, {{"g", scale}});
  CHECK(value_in(state, norm(u - scale)) <= 1e-11 * scale);
}

TEST_CASE("without a tolerance, a solve goes as far as float32 allows") {
  const SolverOptions::Solver solver = GENERATE(Cg, Gmres);
  const Expr u = input("u"), exact = x() * (1 - x());
  const Operator rates{{"u", laplacian(u, 0) + 2}};
  State state({rough_box(1, 9), 3, on_host(DType::Float32)}, {{"u", 0}});
  CHECK_THROWS_WITH(solve_steady(rates, state, {.solver = solver, .tolerance = 1e-6}), says("rounding"));
  CHECK(solve_steady(rates, state, {.solver = solver}).residuals.back() > 1e-6);
  CHECK(value_in(state, norm(u - exact)) < 1e-5);
}

TEST_CASE("the defaults find a small source beside large boundary data") {
  // The penalty makes the residual of u = 0 a million times the source.
  const DType precision = GENERATE(DType::Float32, DType::Float64);
  const double guess = GENERATE(0, 300);
  CAPTURE(precision, guess);
  const Expr u = input("u"), exact = 300 + 4 * x() * (1 - x());
  State state({box_mesh({.cells = {20}}), 3, on_host(precision)}, {{"u", guess}});
  const SolveReport report = solve_steady({{"u", laplacian(u, 300) + 8}}, state);
  CHECK(report.iterations <= 2 * 80);  // But for rounding, CG takes no more than there are unknowns.
  // The source raises u by 1.
  CHECK(value_in(state, maximum(abs(u - exact))) < (precision == DType::Float32 ? 0.05 : 1e-6));
}

TEST_CASE("a singular equation is solved if it has solutions, and else named") {
  const Expr u = input("u"), wave = sin(2 * pi() * x());
  const Expr rate = laplacian(u, 0) + 4 * pi() * pi() * wave;
  State state({box_mesh({.cells = {6}, .periodic = {true}}), 4, on_host(DType::Float32)}, {{"u", 0}});
  solve_steady({{"u", rate}}, state);
  CHECK(value_in(state, norm(u - integral(u) - wave)) < 1e-3);  // Of the order (pi h)^5 / 5!.
  CHECK_THROWS_WITH(solve_steady({{"u", rate + 40}}, state, {.max_iterations = 200}), says("-integral(u)"));
}

TEST_CASE("without a restart, GMRES remembers more when it stagnates") {
  // For a cyclic shift of n entries and a unit vector, no polynomial of a degree below n lowers the residual.
  constexpr int kSize = 40;
  const Discretization dg(box_mesh({.cells = {1}}), 1, on_host());
  const Domain points = Domain::points("p", kSize);
  const HostFunction shift{"shift", {points, Shape{}}, [](auto arguments, std::span<double> result) {
                             for (int i = 0; i < kSize; ++i) result[(i + 1) % kSize] = arguments[0][i];
                           }};
  const BoundOperator op = bind({{"u", call(shift, {input("u")})}}, dg);
  std::vector<double> first(kSize), last(kSize);
  first.front() = last.back() = 1;
  const Fields rhs{{"u", dg.field(first, points)}};
  const Solution found = LinearSolver(op).solve(rhs);
  CHECK(found.report.iterations == 30 + kSize);
  CHECK(distance(found.fields.at("u").values(), last) < 1e-14);
  CHECK_THROWS_WITH(LinearSolver(op, {.restart = 30}).solve(rhs), says("stalled") && says("raise restart"));
}

TEST_CASE("new arguments that break the symmetry are named by CG, and solved by default") {
  const Discretization dg(rough_box(1, 3), 2, on_host());
  const Expr u = input("u"), c = input("c");
  const BoundOperator op =
      bind({{"u", u + c * (grad(u) - lift(normal() * jump(u, {{"default", {{"u", 0}}}})) / 2)}}, dg);
  const Field exact = noise(dg);
  const Fields rhs = op({{"u", exact}, {"c", 10.0}});
  LinearSolver cg(op, {.solver = Cg, .preconditioner = None, .max_iterations = 300}, {{"c", 0.0}}),
      automatic(op, {.preconditioner = None}, {{"c", 0.0}});
  for (LinearSolver* solver : {&cg, &automatic}) {
    CHECK(solver->solve(rhs).report.iterations == 1);
    solver->set_arguments({{"c", 10.0}});
  }
  CHECK_THROWS_WITH(cg.solve(rhs), says("CG needs a symmetric operator"));
  CHECK(distance(automatic.solve(rhs).fields.at("u").values(), exact.values()) < 1e-7);
}

TEST_CASE("a solve that fails shows its residuals, and leaves the state") {
  const SolverOptions::Solver solver = GENERATE(Cg, Gmres);
  Poisson problem(2);
  const Expr& u = problem.u;
  CHECK_THROWS_MATCHES(problem.solve({.solver = solver, .max_iterations = 5}), RunError,
                       Catch::Matchers::Predicate<RunError>([](const RunError& error) {
                         CHECK_THAT(error.what(), says("did not converge in 5 iterations") &&
                                                      says("0  1.00e+00\n") && says("  5  ") && says("hint"));
                         return true;
                       }));
  CHECK_THROWS_WITH(problem.solve({.solver = solver, .tolerance = 1e-19}), says("relative residual"));
  CHECK_THROWS_WITH(solve_steady({{"u", u - log(x() - 0.5)}}, problem.state, {.solver = solver}),
                    says("NaN"));
  CHECK_THROWS_WITH(solve_steady({{"u", 0 * u + 1}}, problem.state, {.solver = solver}), says("hint"));
  CHECK(value_in(problem.state, norm(u)) == 0);
}

TEST_CASE("CG refuses an indefinite operator, which GMRES then solves by default") {
  const Expr u = input("u"), exact = x() * x();
  const Operator helmholtz{{"u", laplacian(u, exact) - 2 + 60 * (u - exact)}};
  State state({rough_box(1, 6), 2, on_host()}, {{"u", 0}});
  CHECK_THROWS_WITH(solve_steady(helmholtz, state, {.solver = Cg}), says("indefinite") && says("GMRES"));
  solve_steady(helmholtz, state, {.tolerance = 1e-12});
  CHECK(value_in(state, norm(u - exact)) < 1e-9);
}

TEST_CASE("a nonlinear operator is refused at its place") {
  const Discretization dg(periodic_box(2, 1), 1, on_host());
  const Expr u = input("u"), c = input("c");
  for (const Expr& e :
       {u * grad(u)[0], 1 / u, abs(u), u + norm(u), u + element_maximum(u), where(u > 0, u, 0),
        cast(u, DType::Int32), u + lift(exterior(u, {{"default", {{"u", u * u}}}})),
        lift(exterior(c * u, {{"default", {{"c", u}}}}))})
    CHECK_THROWS_WITH(LinearSolver(bind({{"u", e}}, dg)),
                      says("linear_solver_test.cpp:") && says("nonlinear"));
}

TEST_CASE("constants drop out of every kind of linear operation") {
  const Discretization dg(rough_box(2, 1), 1, on_host());
  const Expr u = input("u"), c = input("c");
  const Boundaries walls{{"default", {{"u", 3 - u / 2}, {"c", 2}}}};
  const BoundOperator op =
      bind({{"u", 20 * u + where(x() > 0.5, u, 4) - dot(stack({u, 1}), stack({c, y()})) + integral(u + 1) +
                      lift(avg(c * u + 1, walls)) / 9 + keep(2 - u, "kept")}},
           dg);
  const Fields material{{"c", noise(dg, {}, 2)}};
  const Field exact = noise(dg);
  const Solution found = LinearSolver(op, {.solver = Gmres, .tolerance = 1e-13}, material)
                             .solve(op({{"u", exact}, *material.begin()}));
  CHECK(found.report.iterations <= 6);  // The number of unknowns, so no second cycle mended a wrong operator.
  CHECK(distance(found.fields.at("u").values(), exact.values()) < 1e-12);
}

TEST_CASE("every linear function of the language is taken for one, and no other") {
  const Discretization dg(rough_box(2, 1), 1, on_host());
  const auto solver_for = [&](const std::string& text) {
    return LinearSolver(bind({{"u", parse(text)}}, dg));
  };
  for (const char* text :
       {"trace(transpose(outer([x, y], [u, u])))", "cross([x, y], grad(u)) + annotate(u, volume)",
        "project(on_quadrature(u, 2)) + from_modes(to_modes(inverse_mass(mass(u))))", "curl(weak_curl(u))",
        "element_integral(u) + element_sum(u) + nodal_values(u)[0]",
        "sum(u) + probe(u, [0.3, 0.4]) + integral(u, 'xmin') + lift(interior(u))"})
    CHECK_NOTHROW(solver_for(text));
  for (const char* text : {"length(u)", "norm(u)", "maximum(u)", "element_minimum(u)"})
    CHECK_THROWS_WITH(solver_for(text), says("nonlinear"));
}

TEST_CASE("mistakes in a solve are named") {
  const Discretization dg(periodic_box(2, 1), 1, on_host());
  const Expr u = input("u");
  const BoundOperator twice = bind({{"u", 2 * u}}, dg);
  CHECK(LinearSolver(twice).solve({{"u", 3}}).fields.at("u").values()[0] == Approx(1.5));
  CHECK_THROWS_WITH(LinearSolver(bind({{"Au", u}}, dg)), says("'Au' is not named after an unknown"));
  CHECK_THROWS_WITH(LinearSolver(twice, {.tolerance = 0}), says("the tolerance is 0"));
  CHECK_THROWS_WITH(LinearSolver(twice, {.restart = 0}), says("restart is 0"));
  CHECK_THROWS_WITH(LinearSolver(twice).solve({}), says("no right-hand side for 'u'"));
  CHECK_THROWS_WITH(LinearSolver(twice).solve({{"v", 1}}), says("right-hand side for 'v'"));
  CHECK_THROWS_WITH(LinearSolver(twice).solve({{"u", 1}}, {{"u", noise(dg, Shape{2})}}),
                    says("the guess for 'u'"));
  CHECK_THROWS_WITH(LinearSolver(bind({{"u", grad(u)}}, dg)).solve({{"u", 1}}),
                    says("the result 'u'") && says("[2]"));
  CHECK_THROWS_WITH(LinearSolver(bind({{"u", input("c") * u}}, dg)).solve({{"u", 1}}), says("'c'"));
}

TEST_CASE("ark3 steps advection and diffusion far beyond the diffusive limit") {
  const SolverOptions::Solver solver = GENERATE(Cg, Gmres);
  const Expr u = input("u"), exact = exp(-t()) * sin(x() - t());
  ConservationLaw law = advection(1);
  law.boundaries = {{"default", {{"u", exact}}}};
  const Method method = ark3({{"u", laplacian(u, exact)}}, {.solver = solver, .preconditioner = BlockJacobi});
  State state({rough_box(1, 4), 4, on_host()}, {{"u", exact}}), explicitly = state;
  const RunReport report = Stepper(method, right_hand_side(law), 0.01).advance(state, 0.2);
  CHECK(report.rhs_evaluations == 4 * 20);
  CHECK(report.solver_iterations > 3 * 20);
  CHECK(value_in(state, norm(u - exact)) < 1e-5);
  CHECK_THROWS_WITH(Stepper(rk4(), {{"u", laplacian(u, exact)}}, 0.01).advance(explicitly, 2.0),
                    says("is unstable"));

  const Method hasty = ark3({{"u", laplacian(u, exact)}}, {.solver = solver, .max_iterations = 2});
  CHECK_THROWS_WITH(Stepper(hasty, right_hand_side(law), 0.01).advance(state, 1.0),
                    says("step 21") && says("implicit stage 2") && says("relative residual"));
  CHECK(state.step() == 20);
}

TEST_CASE("ark3 accepts a stage that float32 solves as far as it can") {
  const SolverOptions::Solver solver = GENERATE(Cg, Gmres);
  const Expr u = input("u"), exact = exp(-pi() * pi() * t()) * sin(pi() * x());
  State state({box_mesh({.cells = {20}}), 3, on_host(DType::Float32)}, {{"u", exact}});
  Stepper(ark3({{"u", laplacian(u, 0)}}, {.solver = solver}), {{"u", 0}}, 0.01).advance(state, Steps{1});
  CHECK(value_in(state, norm(u - exact)) < 1e-4);  // The step's error is of the order (pi^2 dt)^4.
}

TEST_CASE("ark3 computes its preconditioner again for new arguments") {
  const Discretization dg(rough_box(1, 2), 2, on_host());
  const Expr u = input("u");
  Stepper stepper(ark3({{"u", -input("k") * u}}, {.preconditioner = BlockJacobi}), {{"u", 0}}, 0.1,
                  {{"k", dg.interpolate(1)}});
  for (const Expr& k : {1 + x(), 90 * x()}) {
    stepper.set_arguments({{"k", dg.interpolate(k)}});
    State state(dg, {{"u", 1}});
    CHECK(stepper.advance(state, Steps{1}).solver_iterations == 3);  // The blocks are the whole matrix.
  }
}

TEST_CASE("block Jacobi solves a system without fluxes at once, however large its blocks are") {
  const int species = 40;
  const Discretization dg(rough_box(1, 3), 3, on_host());
  const Expr u = input("u", Shape{species});
  std::vector<Expr> rates;
  rates.reserve(species);
  for (int i = 0; i < species; ++i) rates.push_back((3 + i * x()) * u[i] + grad(u[(i + 1) % species]) / 50);
  const BoundOperator op = bind({{"u", stack(rates)}}, dg);
  const Fields exact{{"u", noise(dg, Shape{species})}};
  const Solution found = LinearSolver(op, {.preconditioner = BlockJacobi}).solve(op(exact));
  CHECK(found.report.iterations == 1);
  CHECK(distance(found.fields.at("u").values(), exact.at("u").values()) < 1e-10);
}
