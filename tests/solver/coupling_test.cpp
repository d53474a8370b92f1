// What a loop of one's own does between solves and between steps.
#include <opflow/core/base/error.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("a stepper with new arguments steps as a new one does, and compiles nothing") {
  const Discretization dg(rough_box(1, 3), 2, on_host());
  const Expr u = input("u"), a = input("a"), k = input("k");
  const Operator decay{{"u", -k * a * u}};
  const SolverOptions blocks{.preconditioner = SolverOptions::Preconditioner::BlockJacobi};
  const std::vector<std::pair<Method, StepSize>> choices{{lsrk4(), 0.01},
                                                         {rk4(), AutomaticStep{k * a}},
                                                         {adams_bashforth(3), 0.01},
                                                         {dopri5(), AdaptiveStep{1e-8}},
                                                         {ark3(decay, blocks), 0.01}};
  const auto& [method, size] = choices[GENERATE(range(0, 5))];
  CAPTURE(method.name());
  const Field before = dg.interpolate(1 + x()), after = dg.interpolate(0.5 + x() * x());

  State state(dg, {{"u", 1}});
  Stepper stepper(method, decay, size, {{"a", before}, {"k", 1.0}});
  stepper.advance(state, Steps{4});
  for (const double rate : {1.0, 2.0}) {
    State fresh(dg, {{"u", input("start")}}, {{"start", state["u"]}}, state.time());
    const double end = state.time() + 0.035;
    const RunReport expected = Stepper(method, decay, size, {{"a", after}, {"k", rate}}).advance(fresh, end);

    const double compiling = dg.statistics().compile_seconds;
    stepper.set_arguments({{"a", after}, {"k", rate}});
    const RunReport report = stepper.advance(state, end);
    CHECK(dg.statistics().compile_seconds == compiling);
    CHECK(report.rhs_evaluations == expected.rhs_evaluations);
    CHECK(report.solver_iterations == expected.solver_iterations);
    // The two count their fixed steps from different origins, which may round the last step differently.
    CHECK(distance(state["u"].values(), fresh["u"].values()) < 1e-15);
  }
}

TEST_CASE("an argument may change its type, but not its name, and not during a run") {
  const Discretization dg(rough_box(1, 2), 1, on_host());
  State state(dg, {{"u", 0}});
  Stepper stepper(rk4(), {{"u", input("source")}}, 0.5, {{"source", 1.0}});
  stepper.advance(state, 1.0);
  stepper.set_arguments({{"source", dg.interpolate(x())}});
  CHECK_THROWS_WITH(stepper.set_arguments({{"source", 5.0}, {"sourse", 5.0}}),
                    says("without an argument 'sourse'") && says("'source'"));
  const Observer meddler{.on_output = [&](const State&) { stepper.set_arguments({{"source", 5.0}}); }};
  CHECK_THROWS_WITH(stepper.advance(state, 2.0, {meddler}), says("an observer has called the stepper"));
  stepper.advance(state, 2.0);
  CHECK(state.evaluate(norm(input("u") - (1 + x()))).value() < 1e-14);

  stepper.set_arguments({{"source", Discretization(dg.mesh(), 2, on_host()).interpolate(x())}});
  CHECK_THROWS_WITH(stepper.advance(state, 3.0), says("another discretization"));
}

TEST_CASE("no state goes on with rates that were remembered for other values") {
  const Discretization dg(rough_box(1, 2), 1, on_host());
  const Expr u = input("u");
  const Field rising = dg.interpolate(1), falling = dg.interpolate(-1);
  const auto constant = [&](double rate) {
    const HostFunction function{.name = "rate",
                                .result = Type(Domain::scalar(), Shape{}),
                                .body = [=](auto, std::span<double> result) { result[0] = rate; }};
    return Stepper(adams_bashforth(3), {{"u", call(function, {t()})}}, 0.125);
  };
  const auto check_return_to_zero = [&](State state, Stepper stepper) {
    stepper.advance(state, 2.0);
    CHECK(state.evaluate(norm(u)).value() < 1e-14);
  };

  State state(dg, {{"u", 0}});
  SECTION("of an array") {
    Stepper stepper(adams_bashforth(3), {{"u", input("c")}}, 0.125, {{"c", rising}});
    stepper.advance(state, 1.0);
    stepper.set_arguments({{"c", falling}});
    for (int copy = 0; copy < 2; ++copy) check_return_to_zero(state, stepper);
    check_return_to_zero(state, Stepper(adams_bashforth(3), {{"u", input("c")}}, 0.125, {{"c", falling}}));
  }
  SECTION("of a host function with the same name") {
    constant(1).advance(state, 1.0);
    check_return_to_zero(state, constant(-1));
  }
}

TEST_CASE("an observer that changes the state, or that nothing would call, is refused") {
  State state(Discretization(rough_box(1, 2), 1, on_host()), {{"u", 0}});
  const State start = state;
  Stepper stepper(dopri5(), {{"u", 1}}, AdaptiveStep{1e-6});
  const auto advance = [&](const Observer& observer) { stepper.advance(state, 1.0, {observer}); };
  CHECK_THROWS_WITH(advance({.on_output = [&](const State&) { state.assign({{"u", 1}}); }}),
                    says("an observer has changed the state"));
  CHECK_THROWS_WITH(advance({.on_step = [&](const StepRecord&) { state = start; }}),
                    says("an observer has changed the state"));
  CHECK_THROWS_WITH(advance({.every = 0.5}), says("give it on_output"));
  CHECK_THROWS_WITH(advance({.monitors = {{"size", norm(input("u"))}}}), says("give it on_step"));
  CHECK_THROWS_WITH(stepper.advance(state, Steps{-3}), says("no step -3"));
}

TEST_CASE("a linear solver with new arguments solves the new equation, with a new preconditioner") {
  const Discretization dg(rough_box(2, 2), 2, on_host());
  const Expr u = input("u"), c = input("c");
  LinearSolver solver(bind({{"u", c * u}}, dg),
                      {.preconditioner = SolverOptions::Preconditioner::BlockJacobi}, {{"c", 2.0}});
  const Field f = dg.interpolate(1);
  CHECK(solver.solve({{"u", f}}).fields.at("u").values()[0] == Approx(0.5));
  bool is_compiled = false;
  for (const Expr& coefficient : {1 + x(), 3 + y() * x()}) {
    solver.set_arguments({{"c", dg.interpolate(coefficient)}});
    const double compiling = dg.statistics().compile_seconds;
    const Solution solution = solver.solve({{"u", f}});
    CHECK((dg.statistics().compile_seconds == compiling) == is_compiled);
    is_compiled = true;
    CHECK(solution.report.iterations == 1);  // The blocks are the whole matrix.
    CHECK(dg.evaluate(norm(u - 1 / coefficient), solution.fields).value() < 1e-13);
  }
  CHECK_THROWS_WITH(solver.set_arguments({{"u", f}}), says("without an argument 'u'"));
  CHECK_THROWS_WITH(solver.solve({{"u", Discretization(dg.mesh(), 2, on_host()).interpolate(1)}}),
                    says("another discretization"));
}

TEST_CASE("assign replaces some fields at once, keeps the clock, and drops remembered rates") {
  const Discretization dg(rough_box(2, 1), 1, on_host());
  const Expr u = input("u"), v = input("v"), w = input("w");
  State state(dg, {{"u", 0}, {"v", x()}, {"w", stack({1, 2})}});
  Stepper stepper(adams_bashforth(2), {{"u", v}, {"v", 0}, {"w", 0}}, 0.25);
  stepper.advance(state, 1.0);
  const State copy = state;

  state.assign({{"u", v + t()}, {"v", u + input("more")}}, {{"more", dg.interpolate(y())}});
  CHECK(state.step() == 4);
  stepper.advance(state, 2.0);
  CHECK(state.evaluate(norm(u - (2 * x() + 1 + y())) + norm(w - stack({1, 2}))).value() < 1e-14);
  CHECK(copy.evaluate(norm(u - x())).value() < 1e-14);

  const std::vector<double> kept = state["u"].values();
  CHECK_THROWS_WITH(state.assign({{"u", log(-1 - v)}}), says("step 8") && says("NaN") && says("'u'"));
  CHECK_THROWS_WITH(state.assign({{"p", 1}}), says("a value for 'p'"));
  CHECK_THROWS_AS(state.assign({{"u", w}}), TypeError);
  CHECK_THROWS_WITH(state.assign({{"u", complex(u, 1)}}), says("must be real"));
  CHECK(state["u"].values() == kept);
}

TEST_CASE("mistakes in making and reading a state are named in the user's terms") {
  const Discretization dg(rough_box(2, 1), 1, on_host());
  CHECK_THROWS_WITH(State(dg, {{"rho", 1}})["roh"], says("there is no field 'roh'") && says("'rho'"));
  CHECK_THROWS_WITH(State(dg, {{"t", 1}}), says("which is the time"));
  CHECK_THROWS_WITH(State(dg, {{"", 1}}), says("has no name"));
  CHECK_THROWS_WITH(State(dg, {{"u", t()}}, {{"t", 5}}), says("argument 't'"));
  CHECK_THROWS_WITH(dg.field(std::vector<double>(6), Shape{-1, -1}), says("no field has the shape"));
  CHECK_THROWS_WITH(State(dg, {{"u", 1}}, {}, NAN), says("the time is nan"));
  CHECK_THROWS_WITH(dg.interpolate(normal()), says("'n' is on faces") && !says("cast"));
}
