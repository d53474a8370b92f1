// Laws whose materials jump on faces.
#include <numbers>

#include "cases.hpp"

namespace opflow::test {
namespace {

const std::string kStep = R"toml(
mesh = { box = { cells = [8] }, order = 2 }
let.a = "where(x < 0.5, 1, 2)"
)toml";

double after_run(const std::string& expression, Overrides overrides) {
  overrides.push_back("monitor.value=" + expression);
  Simulation simulation = on_host(kStep, overrides);
  simulation.run();
  return simulation.measure().monitor[0].second;
}

}  // namespace

TEST_CASE("the derivative of a step in a material is a point source") {
  // u'' = δ(x - 1/2), between ends at 0.
  CHECK(after_run("probe(u, [0.25])",
                  {"equation={fields = ['u'], viscous_flux.u = 'grad(u)', rhs.u = '-grad(a)[0]'}",
                   "boundary.default.u=0", "steady={}"}) == Approx(-0.125));
}

TEST_CASE("a typed lake stays at rest over a step in a material") {
  CHECK(after_run("norm(m)", {"equation={fields = ['h', 'm'], flux = {h = 'm', m = 'm^2 / h + h^2 / 2'}, "
                              "rhs.m = '-h * grad(a)[0]', wave_speed = 'abs(m / h) + sqrt(h)'}",
                              "boundary.default.m=-m", "initial={h = '3 - a', m = 0}", "time.end=0.1"}) <
        1e-13);
}

TEST_CASE("a flux stays continuous through a step in a material") {
  const std::string term = GENERATE("flux.u = 'a * u'", "rhs.u = '-grad(a * u)[0]'");
  CHECK(after_run("norm(a * u - 1)",
                  {"equation={fields = ['u'], wave_speed = 'a', " + term + "}", "boundary.xmin.u=1",
                   "boundary.xmax={}", "initial.u=1 / a", "time.end=0.2"}) < 1e-13);
}

TEST_CASE("a linear law with a step in a material has a steady solution") {
  CHECK(after_run("norm(a * u - 1)", {"equation={fields = ['u'], wave_speed = 'a', flux.u = 'a * u'}",
                                      "boundary.xmin.u=1", "boundary.xmax={}", "steady={}"}) < 1e-8);
}

TEST_CASE("a wave loses no energy at a step of high contrast in a material") {
  // Stress and velocity are those of a pulse that runs to the right, with the energy sqrt(π / 50).
  CHECK(after_run("integral(a * e^2 + m^2 / a)",
                  {"mesh={box = {cells = [12]}, order = 4}",
                   "let={a = 'where(x < 0.5, 1, 1000)', pulse = 'exp(-100 * (x - 0.25)^2)'}",
                   "equation={fields = ['e', 'm'], flux = {e = '-m / a', m = '-a * e'}, wave_speed = 1}",
                   "boundary.default.m=-m", "initial={e = 'pulse / a', m = '-pulse'}", "time.end=0.4"}) ==
        Approx(std::sqrt(std::numbers::pi / 50)).epsilon(1e-3));
}

TEST_CASE("a queue at a step in a material dissolves") {
  // It leaves at the capacity of the slower road, which is 1/4.
  CHECK(after_run("integral(where(x > 0.5, u, 0))",
                  {"mesh={box = {cells = [200]}, order = 1}",
                   "equation={fields = ['u'], flux.u = 'a * u * (1 - u)', wave_speed = 'a'}",
                   "boundary.default={}", "equation.quadrature=4", "initial.u=2 - a", "time.end=0.2"}) ==
        Approx(0.05).epsilon(0.05));
}

TEST_CASE("the derivative of a material is refused where its step has no meaning") {
  const std::string terms = GENERATE("viscous_flux.u = 'grad(u)', flux.u = '-u * grad(a)', wave_speed = 1",
                                     "viscous_flux.u = 'grad(u) + u * grad(a)'",
                                     "viscous_flux.u = 'grad(u)', rhs.u = 'length(grad(a))'",
                                     "viscous_flux.u = 'grad(u)', rhs.u = 'div(grad(a))'",
                                     "flux.u = 'u', rhs.u = 'u * grad(a)[0]', wave_speed = 1");
  CAPTURE(terms);
  Overrides law{"equation={fields = ['u'], " + terms + "}", "boundary.default.u=1", "initial.u=1",
                "time.end=1e-3"};
  CHECK_THROWS_WITH(after_run("norm(u)", law), says("jumps by 1 on a face") && says("tanh"));
  law.emplace_back("let.a=where(x < 0.5, x, 1 - x)");
  CHECK_NOTHROW(after_run("norm(u)", law));
}

}  // namespace opflow::test
