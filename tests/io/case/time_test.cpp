#include <cmath>

#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// u = exp(-t), and v follows it closely.
const std::string kDecay = R"toml([mesh]
box = { cells = [1] }
order = 1

[equation]
fields = ["u", "v"]
rhs.u = "-u"
rhs.v = "4 * (u - v) - u"

[exact]
u = "exp(-t)"
v = "exp(-t)"

[time]
end = 1
)toml";

struct Outcome {
  RunReport report;
  double u_error, v_error;
};

Outcome run(const Overrides& overrides) {
  Simulation simulation = on_host(kDecay, overrides);
  const RunReport report = simulation.run({});
  const Measurements figures = simulation.measure();
  return {report, figures.error[0].second, figures.error[1].second};
}

void check_refused(Overrides overrides, const std::string& place, const std::string& cause) {
  CAPTURE(overrides);
  overrides.insert(overrides.begin(), "time.dt=0.1");
  CHECK_THROWS_AS(run(overrides), InputError);
  CHECK_THROWS_WITH(run(overrides), says(place) && says(cause) && says("hint"));
}

}  // namespace

TEST_CASE("a case may give a Butcher table, with fractions") {
  const Outcome table = run({"time.dt=0.1",
                             "time.stepper={a = [['1/2'], [0, 0.5], [0, 0, 'sqrt(1)']], "
                             "b = ['1/6', '1/3', '1/3', '1/6']}"});
  CHECK(table.report.rhs_evaluations == 40);
  CHECK(table.u_error == Approx(run({"time.dt=0.1", "time.stepper=rk4"}).u_error));
}

TEST_CASE("time.tolerance makes the step adaptive, and needs no wave speed") {
  const std::string stepper = GENERATE("bs32", "dopri5", "{a = [[1]], b = [0.5, 0.5], embedded = [1, 0]}");
  const Outcome loose = run({"time.stepper=" + stepper, "time.tolerance=1e-3"});
  const Outcome tight = run({"time.stepper=" + stepper, "time.tolerance=1e-6"});
  CHECK(tight.report.steps > loose.report.steps);
  CHECK(tight.u_error < 1e-5);
}

TEST_CASE("beside time.tolerance, dt is the first step and cfl a limit") {
  const Case::Impl first =
      load(kWave, {"time.stepper=bs32", "time.tolerance=1e-3", "time.absolute_tolerance=1e-9"});
  CHECK(std::get<AdaptiveStep>(first.step_size).first == 0.01);
  CHECK(std::get<AdaptiveStep>(first.step_size).absolute_tolerance == 1e-9);
  const Case::Impl limited = load(kWave, {"time.stepper=bs32", "time.tolerance=1e-3", "time.cfl=0.7"});
  CHECK(std::get<AdaptiveStep>(limited.step_size).limit->cfl == 0.7);
  CHECK(std::get<AdaptiveStep>(limited.step_size).first == 0.01);
  check_refused({"time.stepper=bs32", "time.tolerance=5"}, "time.tolerance", "between 0 and 1");
}

TEST_CASE("a diffusivity that the case gives limits the step of an implicit method too") {
  const Case::Impl problem =
      load(kDecay, {"time.stepper=ark3", "time.implicit.u=-u", "equation.diffusivity=0.1"});
  CHECK(std::get<AutomaticStep>(problem.step_size).diffusivity);
}

TEST_CASE("stiff fields of a case take small steps, or implicit ones") {
  const Outcome multirate = run({"equation.rhs.v=100 * (u - v) - u", "time.dt=0.02", "time.stepper=ab3",
                                 "time.multirate={fast = ['v'], ratio = 5}"});
  CHECK(multirate.v_error < 1e-5);
  const Outcome implicit = run({"equation.rhs.v=0", "time.implicit.v=1e6 * (u - v)", "time.dt=0.02",
                                "time.stepper=ark3", "time.solve={solver = 'gmres', tolerance = 1e-12}"});
  CHECK(implicit.report.solver_iterations > 0);
  CHECK(implicit.v_error < 1e-4);
}

TEST_CASE("viscous terms shorten the automatic step, unless they are taken implicitly") {
  const auto diffuse = [](const std::string& stepper) {
    return run({"mesh.box={cells = [4]}", "mesh.order=4", "time.end=0.05", "time.stepper=" + stepper,
                "equation={fields = ['u', 'v'], viscous_flux.u = 'grad(u)', flux.u = 'u', wave_speed = 1}",
                "exact={u = 'exp(-t) * sin(x - t)', v = 0}", "boundary.default=exact"});
  };
  const Outcome explicitly = diffuse("lsrk4"), implicitly = diffuse("ark3");
  CHECK(explicitly.u_error < 1e-5);
  CHECK(implicitly.u_error < 1e-5);
  CHECK(explicitly.report.steps > 20 * implicitly.report.steps);
}

TEST_CASE("the automatic step needs neither a wave speed nor a diffusivity") {
  CHECK(run({}).v_error < 1e-4);
  const Outcome carried = run({"mesh.box={cells = [8], periodic = true}", "mesh.order=4", "equation.rhs={}",
                               "equation.flux.u=u", "equation.numerical_flux.u=n * avg(u) + jump(u) / 2",
                               "exact={u = 'sin(2 * pi * (x - t))', v = 0}"});
  CHECK(carried.u_error < 1e-4);
}

TEST_CASE("after_stage replaces the fields that it names") {
  const Outcome outcome = run({"time.dt=0.01", "after_stage.v=max(v, 0.5)"});
  CHECK(outcome.u_error < 1e-9);
  CHECK(outcome.v_error == Approx(0.5 - std::exp(-1.0)));
}

TEST_CASE("a field that stays zero under a nonlinear source is no false state") {
  CHECK(run({"time.dt=0.01", "equation.rhs.v=-u^2 * v", "exact.v=0"}).v_error == 0);
}

TEST_CASE("mistakes in the method of a case name their keys") {
  check_refused({"time.tolerance=1e-3"}, "time.tolerance", "\"dopri5\"");
  check_refused({"time.absolute_tolerance=1e-3"}, "time.absolute_tolerance", "not adaptive");
  check_refused({"time.stepper={a = [[1]], b = [0.5, 0.4]}"}, "time.stepper", "add up to 0.9");
  check_refused({"time.stepper={a = [['x']], b = [0.5, 0.5]}"}, "time.stepper.a", "formula of numbers");
  check_refused({"time.stepper={a = [['1/0']], b = [0.5, 0.5]}"}, "time.stepper.a", "finite");
  check_refused({"time.stepper={b = [1]}"}, "time.stepper", "row by row");
  check_refused({"time.stepper=ark3"}, "time", "time.implicit.FIELD");
  check_refused({"time.stepper=ark3", "time.implicit.u=-u^2"}, "time.implicit.u", "nonlinear");
  check_refused({"time.stepper=ark3", "time.implicit.u=-u", "time.solve.solver=lu"}, "time.solve.solver",
                "gmres");
  check_refused({"time.implicit.u=-u"}, "time.implicit", "\"ark3\"");
  check_refused({"time.multirate={fast = ['v'], ratio = 2}"}, "time.multirate", "Adams-Bashforth");
  check_refused({"time.stepper=ab2", "time.multirate={fast = ['w'], ratio = 2}"}, "time.multirate.fast",
                "'w'");
  check_refused({"after_stage.w=1"}, "after_stage.w", "'u'");
  check_refused({"after_stage.u=jump(u)"}, "after_stage.u", "lift");
}
