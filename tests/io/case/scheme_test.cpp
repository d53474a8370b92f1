// Settings of the scheme that could give a wrong answer without a word.
#include <numbers>

#include <opflow/core/base/logging.hpp>

#include "cases.hpp"

namespace opflow::test {
namespace {

const std::string kCooling = R"toml(
mesh = { box = { cells = [4] }, order = 2 }
equation.model = "heat"
boundary.default = "dirichlet"
initial.u = 1
time.end = 0.05
)toml";

double final_norm(const Overrides& overrides) {
  Simulation simulation = on_host(kCooling, overrides);
  simulation.run();
  return simulation.measure().norm[0].second;
}

/// Of 1 between ends at 0, from the first two sines, after the integral of the conductivity over time.
double cooled_norm(double diffused) {
  constexpr double kRate = std::numbers::pi * std::numbers::pi;
  return std::sqrt(8 / kRate * (std::exp(-2 * kRate * diffused) + std::exp(-18 * kRate * diffused) / 9));
}

}  // namespace

TEST_CASE("the automatic step respects a strong exchange at a boundary") {
  // It holds the ends at nearly 0.
  CHECK(final_norm({"boundary.default={type = 'robin', transfer = 500}", "time.cfl=0.9"}) ==
        Approx(cooled_norm(0.05)).epsilon(0.02));
}

TEST_CASE("the automatic step does not leap over a diffusivity that starts near zero") {
  CHECK(final_norm({"model.conductivity=40 * t + 1e-9"}) == Approx(cooled_norm(0.05)).epsilon(0.02));
}

TEST_CASE("the automatic step sees a boundary state that grows from near zero") {
  const auto mass = [](const std::string& step) {
    Simulation simulation = on_host(kCooling, {"equation.model=burgers", "initial.u=0",
                                               "boundary.default={type = 'inflow', u = '1e-3 + t'}",
                                               "time.end=1", "monitor.mass=integral(u)", step});
    simulation.run();
    return simulation.measure().monitor[0].second;
  };
  CHECK(mass("time.cfl=0.5") == Approx(mass("time.dt=0.005")).epsilon(0.01));
}

TEST_CASE("the adaptive step does not leap over a source that starts late") {
  CHECK(final_norm({"initial.u=0", "model={conductivity = 0, source = 'exp(-((t - 5) / 0.2)^2)'}",
                    "time={end = 10, stepper = 'dopri5', tolerance = 1e-8}"}) ==
        Approx(0.2 * std::sqrt(std::numbers::pi)).epsilon(1e-6));
}

TEST_CASE("implicit steps go on when the solution has decayed, and in any unit") {
  const std::string precision = GENERATE("float32", "float64");
  const Overrides implicit{"mesh.precision=" + precision,
                           "time={dt = 0.1, end = 100, stepper = 'ark3', solve.solver = 'cg'}"};
  CHECK(final_norm(implicit) < 1e-25);
  Overrides tiny = implicit;
  tiny.insert(tiny.end(),
              {"initial.u=1e-24", "time.dt=0.005", "time.end=0.05", "monitor.size=norm(1e24 * u)"});
  Simulation simulation = on_host(kCooling, tiny);
  simulation.run();
  CHECK(simulation.measure().monitor[0].second == Approx(cooled_norm(0.05)).epsilon(0.02));
}

TEST_CASE("keep changes nothing in a viscous flux") {
  CHECK(final_norm({"model.conductivity=0", "equation.viscous_flux.u=keep(grad(u), 'g')"}) ==
        Approx(final_norm({})).epsilon(1e-12));
}

TEST_CASE("derivatives under other operators in a viscous flux are refused") {
  CHECK_THROWS_WITH(on_host(kCooling, {"equation.viscous_flux.u=project_to_order(grad(u), 1)"}),
                    says("only pointwise functions"));
  CHECK_THROWS_WITH(on_host(kCooling, {"equation.viscous_flux.u=grad(u^3 - grad(grad(u)))"}),
                    says("only first derivatives") && says("viscous_flux.u"));
}

TEST_CASE("too coarse a rule, and derivatives without face terms, are refused") {
  CHECK_NOTHROW(on_host(kWave, {"equation.quadrature=4"}).run());
  CHECK_THROWS_WITH(on_host(kWave, {"equation.quadrature=2"}).run(), says("wave.toml") && says("at least 4"));
  check_refused(kWave, {"equation={fields = ['p', 'u[2]'], rhs = {p = '-div(u)', u = '-grad(p)'}}"},
                {"equation.rhs.p", "no terms on faces"});
}

TEST_CASE("a second derivative in rhs is a viscous flux, with the boundaries of one") {
  for (const char* stepper : {"time.stepper=lsrk4", "time={stepper = 'ark3', dt = 0.002, end = 0.05}"})
    CHECK(final_norm({"model.conductivity=0", "parameters.k=2", "equation.rhs.u=k * div(grad(u)) / 2",
                      stepper}) == Approx(cooled_norm(0.05)).epsilon(0.02));
  CHECK(final_norm({"model.conductivity=0", "equation.rhs.u=div(grad(u))", "boundary.default=neumann"}) ==
        Approx(1));
}

TEST_CASE("a second derivative that ignores the jumps is refused") {
  for (const std::string term : {"equation.rhs.p=x * div(grad(p))", "equation.flux.p=u - grad(p)",
                                 "equation.rhs.p=trace(grad(grad(p))) + lift(jump(p))"})
    check_override(term, {term.substr(0, term.find('=')), "not converge"});
  for (const char* term : {"equation.rhs.p=-weak_div(c * grad(p))", "equation.rhs.p=div(grad(mode)) + div(u)",
                           "equation.rhs.p=div(grad(p)) - lift(dot(jump(grad(p)), n) / 2 + 9 * jump(p))",
                           "equation.flux.p=u * element_mean(length(grad(p)))"})
    CHECK_NOTHROW(on_host(kWave, {term}));
  CHECK_NOTHROW(on_host(
      kWave, {"equation.flux.p=-grad(p)", "equation.numerical_flux.p=9 * jump(p) - dot(avg(grad(p)), n)"}));
  CHECK_NOTHROW(on_host(kCooling, {"equation.rhs.u=-grad(u)", "time.dt=1", "time.stepper=ark3"}));
}

TEST_CASE("layers in series conduct as their resistances add up") {
  const std::string layers = R"toml(
    mesh = { box.cells = [10], order = 2 }
    parameters.joint = 0.3
    equation.model = "poisson"
    model.conductivity = "where(x < joint, 1, 100)"
    boundary = { xmin = "dirichlet", xmax = { type = "dirichlet", u = 1 } }
    steady.tolerance = 1e-10
    monitor.flow = "integral(conductivity * grad(u))"
  )toml";
  for (const char* quadrature : {"equation.quadrature=0", "equation.quadrature=5"}) {
    Simulation simulation = on_host(layers, {quadrature});
    simulation.run();
    CHECK(simulation.measure().monitor[0].second == Approx(1 / (0.3 + 0.7 / 100)).epsilon(1e-6));
  }
}

TEST_CASE("a key without effect gets a warning") {
  for (const std::string key : {"equation.viscous_scheme=ip", "equation.penalty=2"}) {
    CHECK_THAT(warnings_of(kWave, {key}), says("no viscous flux"));
    CHECK_THAT(warnings_of(kCooling, {key}), Catch::Matchers::Equals(""));
  }
  CHECK_THAT(warnings_of(kCooling, {"steady={solver = 'cg', restart = 5}"}), says("steady.restart"));
  CHECK_THAT(warnings_of(kCooling, {"steady={}", "output={directory = 'o', every = 1}"}),
             says("output.every"));
  CHECK_THAT(warnings_of(kCooling, {"boundary.default.u=5", "boundary.default.viscous_flux.u=0"}),
             says("boundary.default.u"));
}

TEST_CASE("a norm that overflows gets a warning") {
  WarningInbox inbox;
  const Simulation simulation = on_host(kCooling, {"initial.u=1e200"});
  inbox.take();
  simulation.measure();
  const std::vector<Warning> warnings = inbox.take();
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0].message, says("'u'") && says("overflows"));
}

TEST_CASE("a model's boundary table without a type points to that") {
  CHECK_THROWS_WITH(on_host(kCooling, {"boundary.default={typ = 'neumann', flux = 1}"}),
                    says("'typ'") && says("type = "));
}

}  // namespace opflow::test
