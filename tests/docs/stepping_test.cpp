// The manual's C++ on time stepping and on what a run writes.
#include "manual.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// du/dt = -u from u = 1, with steps of 0.05.
struct Decay {
  Desk desk;
  Mesh mesh = box_mesh({.cells = {1}});
  Discretization dg{mesh, 1};
  Expr u = input("u");
  NamedExprs initial{{"u", 1.0}};
  State state{dg, initial};
  Stepper stepper{rk4(), {{"u", -u}}, 0.05};

  /// RK4's error is about t dt⁴ / 120, relative.
  void check_exact(const State& reached, double time) const {
    CHECK(reached.time() == time);
    CHECK(norm_in(reached, u) == Approx(std::exp(-time)).epsilon(1e-6));
  }
};

/// Sound between hard walls, at the speed c.
Operator sound() {
  const Expr p = input("p"), u = input("u"), c = input("c"), n = normal();
  return right_hand_side({.fields = {p, u},
                          .flux = {{"p", c * u}, {"u", c * p * identity(2)}},
                          .wave_speed = c,
                          .boundaries = {{"default", {{"u", u - 2 * dot(u, n) * n}}}}});
}

}  // namespace

TEST_CASE("a standing wave changes its sign, and an observer prints its energy") {
  const Desk desk;
  const Discretization dg(box_mesh({.cells = {2, 1}}), 4);
  const Operator wave = sound();
  const Observer observer = [] {
    const Expr p = input("p"), u = input("u");
#include "time-stepping/observers.cpp"
    return energy;
  }();
#include "time-stepping/in-c.cpp"
  CHECK(report.steps == state.step());
  CHECK(largest_difference(p.values(), dg.interpolate(-cos(pi() * x())).values()) < 2e-3);
  CHECK(number_after("\n1 ", desk.printed()) == Approx(0.5).epsilon(1e-4));
}

TEST_CASE("Heun's table has second order and an error estimate") {
  Method heun = runge_kutta({.a = {{1}}, .b = {0.5, 0.5}, .embedded = {1, 0}});
  CHECK(heun.order() == 2);
  CHECK(heun.estimates_error());
}

TEST_CASE("an implicit-explicit stepper moves and damps a sine") {
  const Desk desk;
  const Discretization dg(box_mesh({.cells = {4}, .periodic = {true}}), 4);
  const Expr u = input("u"), speed = 1.0;
  const Operator advection = right_hand_side({.fields = {u}, .flux = {{"u", u}}, .wave_speed = speed});
  const Expr diffusion = right_hand_side({.fields = {u},
                                          .viscous_flux = {{"u", 0.1 * grad(u)}},
                                          .viscous_scheme = ViscousScheme::InteriorPenalty})["u"];
  Stepper stepper(ark3({{"u", diffusion}}, {.solver = SolverOptions::Solver::Cg}), advection,
                  AutomaticStep{speed});
  const Expr exact = exp(-0.4 * kPi * kPi * t()) * sin(2 * pi() * (x() - t()));
  State state(dg, {{"u", exact}});
  CHECK(stepper.advance(state, 0.1).solver_iterations > 0);
  CHECK(norm_in(state, u - exact) < 1e-3);
}

TEST_CASE("a limiter replaces its field after each stage") {
  const Desk desk;
  const Expr rho = input("rho"), limited = max(rho, 0.5), speed = 1.0;
  const Operator euler{{"rho", -rho}};
  Stepper stepper(ssprk3().after_stage({{"rho", limited}}), euler, AutomaticStep{speed});
  State state(Discretization(box_mesh({.cells = {1}}), 1), {{"rho", 1.0}});
  stepper.advance(state, 1.0);
  CHECK(norm_in(state, rho) == Approx(0.5));
}

TEST_CASE("Taylor and Green's vortex, with its velocity renewed between steps, stands still") {
  const Desk desk;
#include "time-stepping/changes-between-steps.cpp"
  // The stream function is w / 8π², and the norm of w is 1/2.
  const Field last = velocity(poisson.solve({{"psi", flow["w"]}}).fields).at("v");
  CHECK(torus.evaluate(norm(v), {{"v", last}}).value() == Approx(0.5 / std::sqrt(8) / kPi).epsilon(0.05));
  CHECK(flow.step() == 3);
  CHECK(norm_in(flow, w - sin(2 * pi() * x()) * sin(2 * pi() * y())) < 5e-3);
}

TEST_CASE("the manual's message on a NaN is the real one") {
  const Desk desk;
  State state(Discretization(box_mesh({.cells = {1}}), 1), {{"v", 1.0}});
  try {
    Stepper(rk4(), {{"v", sqrt(0.6 - t())}}, 0.25).advance(state, 1.0);
    FAIL("no error");
  } catch (const RunError& error) {
    check_shown(block("time-stepping/the-stop-on-nan.text"), error.what());
  }
}

TEST_CASE("the law of the manual is viscous Burgers'") {
  const Desk desk;
#include "equations/in-c.cpp"
  // Cole and Hopf's transform of 2 + exp(-0.01 π² t) cos(πx) vanishes at both ends.
  const Expr mode = exp(-0.01 * kPi * kPi * t());
  const Expr exact = 0.02 * kPi * mode * sin(pi() * x()) / (2 + mode * cos(pi() * x()));
  State state(Discretization(box_mesh({.cells = {4}}), 4), {{"u", exact}});
  stepper.advance(state, 0.5);
  CHECK(norm_in(state, u - exact) < 1e-3 * norm_in(state, u));
}

TEST_CASE("the model's gas slows at its wall, and gravity weighs on it") {
  const Desk desk;
  const Discretization dg(Mesh({.dimension = 2,
                                .vertices = {{0, 0}, {10, 0}, {10, 10}, {0, 10}},
                                .elements = {0, 1, 2, 0, 2, 3},
                                .faces = {{"cylinder", {0, 1}}}}),
                          1);
#include "models/in-c.cpp"
  CHECK(state.time() == 10);
  CHECK(state.evaluate(integral(gas["u"][0], "cylinder")).value() / 10 < 0.3);
  const Expr p = input("p");
  CHECK(dg.evaluate(integral(p * (y() - 5)), {{"p", pressure}}).value() < -1);
}

TEST_CASE_METHOD(Decay, "vtk() writes a frame at each interval, with a derived field") {
#include "output/in-c.cpp"
  CHECK_THAT(desk.shell("cat out/solution-00010.vtu"), says("Name=\"speed\""));
  CHECK_FALSE(std::filesystem::exists("out/solution-00011.vtu"));
}

TEST_CASE_METHOD(Decay, "a program continues from its newest checkpoint") {
  state = State(dg, {{"u", 2.0}});
  stepper.advance(state, 1.0, {checkpoints("out", 0.5)});
  {
#include "output/in-c-2.cpp"
    CHECK(norm_in(state, u) == Approx(2 * std::exp(-10)).epsilon(1e-6));
  }
  CHECK(list_checkpoints("out").size() == 21);
}

TEST_CASE_METHOD(Decay, "a state keeps an average, which is written on a boundary") {
#include "output/in-c-3.cpp"
  CHECK(mean.values()[0] == Approx((std::exp(-1.0) + std::exp(-1.5)) / 2).epsilon(1e-6));
  CHECK_THAT(desk.shell("cat side/solution-00001.vtu"), says("Name=\"outflow\""));
}

TEST_CASE_METHOD(Decay, "a log takes the constants and quantities that a program adds") {
  const Expr rho = u;
  const std::vector<int> jobs(3);
#include "logs/in-c.cpp"
  check_exact(state, 1);
  CHECK(share.data.size() == 20);
  const LogReader reader("run.sqlite");
  CHECK(reader.query("mass").data.back().second == Approx(std::exp(-1)));
  CHECK(reader.query("queue * viscosity").data.back().second == Approx(3e-3));
}

TEST_CASE_METHOD(Decay, "the program for several ranks runs on one") {
  desk.write("cavity.msh", square_msh());
  std::filesystem::create_directory("out");
#include "cluster/in-c.cpp"
  check_exact(read_checkpoint(list_checkpoints("out").at(20), Discretization(read_mesh("cavity.msh"), 4)), 1);
  for (const char* file : {"out/log.sqlite", "out/solution.pvd"}) CHECK(std::filesystem::exists(file));
}

TEST_CASE_METHOD(Decay, "a profile has a program's own span") {
#include "performance/in-c.cpp"
  CHECK(std::ranges::count(profile.activities, "spin-up", &Profile::Activity::name) == 1);
  CHECK_FALSE(profile.instructions.empty());
  CHECK_THAT(desk.shell("cat trace.json"), says("spin-up"));
}

TEST_CASE("the gradients of the manual are those of a decaying sine") {
  const Desk desk;
  desk.write("heat.toml", R"toml(
mesh = { box = { cells = [2] }, order = 5 }
parameters.nu = 0.01
equation = { fields = ["u"], viscous_flux.u = "nu * grad(u)" }
boundary.default.u = 0
initial.u = "sin(pi * x)"
time = { dt = 0.01, end = 0.1 }
)toml" + block("gradients/from-a-case.toml"));
  const double rate = 2 * 0.01 * kPi * kPi, left = std::exp(-0.1 * rate);
  CHECK(number_after("objective", desk.follow("gradients/from-a-case.console")[0]) ==
        Approx(left / 4 + std::pow(std::sin(0.7 * kPi), 2) * (1 - left) / rate).epsilon(1e-4));

  // Only the sine is there, so diffusion is a decay.
  const Discretization dg(box_mesh({.cells = {2}}), 3);
  const Expr u = input("u"), target = std::exp(-0.03 * kPi * kPi) * sin(pi() * x());
  const Operator rates{{"u", -input("nu") * kPi * kPi * u}};
#include "gradients/from-c.cpp"
  CHECK(nu == Approx(0.3).epsilon(1e-3));
}
