// Cases with shocks and vacuums, against exact solutions.
#include <fstream>

#include <fmt/core.h>

#include "cases.hpp"
#include "support/solving.hpp"

namespace opflow::test {
namespace {

const std::filesystem::path kProject = SOURCE_DIR;
constexpr double kGamma = 1.4;

struct Gas {
  double rho, u, p;

  double sound() const { return std::sqrt(kGamma * p / rho); }
  Gas mirrored() const { return {rho, -u, p}; }

  /// What a wave that runs left into this gas leaves behind, given the pressure there.
  Gas behind(double pressure) const {
    if (pressure <= p) {
      const double density = rho * std::pow(pressure / p, 1 / kGamma);
      return {density, u + 2 * (sound() - Gas{density, 0, pressure}.sound()) / (kGamma - 1), pressure};
    }
    const double mu = (kGamma - 1) / (kGamma + 1), density = rho * (pressure + mu * p) / (mu * pressure + p);
    return {density, u - std::sqrt((pressure - p) * (1 / rho - 1 / density)), pressure};
  }
};

/// The density left of the contact, along rays of the given speed.
Expr density_across_wave(const Gas& ahead, const Gas& star, const Expr& speed) {
  if (star.p > ahead.p)
    return where(speed < (star.rho * star.u - ahead.rho * ahead.u) / (star.rho - ahead.rho), ahead.rho,
                 star.rho);
  const Expr in_fan = (2 * ahead.sound() + (kGamma - 1) * (ahead.u - speed)) / (kGamma + 1);
  const Expr sound = min(max(in_fan, star.sound()), ahead.sound());
  return ahead.rho * pow(sound / ahead.sound(), 2 / (kGamma - 1));
}

/// The gas left of the contact, by bisection for the pressure at which both sides move alike.
Gas star_state(const Gas& left, const Gas& right) {
  double low = 0, high = 1e3;
  for (int i = 0; i < 100; ++i) {
    const double p = (low + high) / 2;
    (left.behind(p).u > -right.mirrored().behind(p).u ? low : high) = p;
  }
  return left.behind(high);
}

Expr exact_density(const Gas& left, const Gas& right) {
  const Gas star = star_state(left, right);
  const Expr speed = (x() - 0.5) / t();
  return where(speed < star.u, density_across_wave(left, star, speed),
               density_across_wave(right.mirrored(), right.mirrored().behind(star.p), -speed));
}

/// Without its output.
std::string example(const std::string& name) {
  std::ifstream file(kProject / "examples/cases" / name);
  std::string text;
  for (std::string line; std::getline(file, line) && line != "[output]";) text += line + '\n';
  return text;
}

/// Runs to the end, and checks that the case's monitors are positive at every step.
State run_positive(Simulation simulation) {
  double least = HUGE_VAL;
  const Observer watch{
      .on_step = [&](const StepRecord& r) { least = std::min(least, std::ranges::min(r.monitors)); },
      .monitors = simulation.problem().monitors()};
  simulation.run({.observers = {watch}});
  CHECK((least > 0 && std::isfinite(least)));
  return simulation.state();
}

double value(const State& state, const Expr& e) { return state.evaluate({{"value", e}}).at("value").value(); }

double l1_error(const State& state, const Gas& left, const Gas& right) {
  return value(state, integral(on_quadrature(abs(input("rho") - exact_density(left, right)), 30)));
}

Overrides with_cells(int cells, Overrides more) {
  more.push_back(fmt::format("mesh.box.cells=[{}]", cells));
  more.emplace_back("mesh.order=2");
  return more;
}

const Gas kSodLeft{1, 0, 1}, kSodRight{0.125, 0, 0.1};

/// A case's own limiter, with more settings.
Overrides limited(const Overrides& more) {
  Overrides all{"let.theta=limiter_factor([rho, p], 1e-10)", "time.stepper=ssprk3"};
  for (const char* q : {"rho", "m", "E"})
    all.push_back(fmt::format("after_stage.{0}=scale_about_mean({0}, theta)", q));
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

const Overrides kViscosity{
    "let.nu=artificial_viscosity(shock_sensor(rho), abs(u) + c)",
    "equation.viscous_flux={rho='nu * grad(rho)', m='nu * grad(m)', E='nu * grad(E)'}"};
const Overrides kOverIntegrated{"equation.quadrature=5", "let.theta=limiter_factor([rho, p], 1e-13, 5)"};

}  // namespace

TEST_CASE("Sod's tube converges to the exact solution") {
  // The values that textbooks give.
  REQUIRE(star_state(kSodLeft, kSodRight).p == Approx(0.30313).epsilon(1e-4));
  REQUIRE(star_state(kSodLeft, kSodRight).u == Approx(0.92745).epsilon(1e-4));

  const auto [scheme, bound] = GENERATE(table<Overrides, double>(
      {{Overrides(), 0.008}, {limited(kViscosity), 0.005}, {limited(kOverIntegrated), 0.005}}));
  std::vector<double> errors;
  for (const int cells : {20, 40, 80}) {
    const State end = run_positive(on_host(example("sod.toml"), with_cells(cells, scheme)));
    errors.push_back(l1_error(end, kSodLeft, kSodRight));
    CHECK(value(end, integral(input("rho"))) == Approx(0.5625).epsilon(1e-13));
    CHECK(value(end, integral(input("E"))) == Approx(1.375).epsilon(1e-13));
  }
  CAPTURE(scheme, errors);
  // Jumps allow first order at most, and a contact a little less.
  CHECK(std::log2(errors[0] / errors[1]) > 0.75);
  CHECK(std::log2(errors[1] / errors[2]) > 0.75);
  CHECK(errors[2] < bound);
}

TEST_CASE("Sod's tube has its exact plateaus with no more than a limiter of its own") {
  const State end = run_positive(on_host(example("sod.toml"), with_cells(200, limited({}))));
  for (const double at : {0.4, 0.6, 0.77})
    CHECK(std::abs(value(end, probe(input("rho") - exact_density(kSodLeft, kSodRight), at))) < 0.01);
}

TEST_CASE("two rarefactions that leave a near vacuum need the limiter") {
  const Gas left{1, -2, 0.4};
  const Overrides apart = limited({"initial.rho=1", "initial.u=where(left, -2, 2)", "initial.p=0.4",
                                   "boundary.default=outflow", "time.end=0.15"});
  const std::string text = example("sod.toml");
  const auto error = [&](int cells) {
    return l1_error(run_positive(on_host(text, with_cells(cells, apart))), left, left.mirrored());
  };
  const double coarse = error(20), fine = error(80);
  CHECK(fine < coarse / 2);
  CHECK(fine < 0.02);

  Overrides unlimited = with_cells(80, apart);
  unlimited.emplace_back("let.theta=1");
  CHECK(l1_error(run_positive(on_host(text, unlimited)), left, left.mirrored()) < 0.02);
  unlimited.insert(unlimited.end(), {"equation.shock_capturing=false", "model.volume_flux=central"});
  CHECK_THROWS_AS(on_host(text, unlimited).run(), RunError);
}

TEST_CASE("a dam breaks onto a dry bed as Ritter's solution says") {
  const std::string dam = R"toml(
    mesh = { box.cells = [25], order = 2 }
    equation = { model = "shallow_water", quadrature = 5 }
    model.gravity = 1
    let.theta = "limiter_factor([h, 3 * h - length(m)], 1e-12, 5)"
    after_stage = { h = "scale_about_mean(h, theta)", m = "scale_about_mean(m, theta)" }
    boundary.default = "wall"
    initial = { h = "where(element_mean(x) < 0.5, 1, 1e-9)", m = 0 }
    time = { stepper = "ssprk3", end = 0.2 }
    monitor.least_depth = "minimum(h)"
  )toml";
  const Expr ritter = pow(min(max(2 - (x() - 0.5) / t(), 0), 3) / 3, 2);
  const auto error = [&](int cells, const Overrides& more) {
    return value(run_positive(on_host(dam, with_cells(cells, more))), norm(input("h") - ritter));
  };
  const Overrides limiter_alone{"equation.shock_capturing=false"};
  const double coarse = error(24, limiter_alone), fine = error(48, limiter_alone);
  CHECK(fine < 0.6 * coarse);
  CHECK(fine < 0.01);
  CHECK(error(48, {}) < 0.01);
  CHECK(error(48, {"parameters.height=3", "model.bottom=height"}) < 0.01);
}

TEST_CASE("a limited, viscous step on OpenCL is that of the host") {
  if (!has_opencl()) return;
  const Case tube(load(example("sod.toml"), limited({kViscosity[0], kViscosity[1], "mesh.box.cells=[21]",
                                                     "time.steps=1", "time.dt=1e-4", "let.left=x < 0.49",
                                                     "let.theta=limiter_factor([rho, p], 0.11)"})));
  const State host = run_positive(Simulation(tube, Device::find("host"))),
              device = run_positive(Simulation(tube));
  for (const auto& [name, shape] : host.fields())
    CHECK(distance(host[name].values(), device[name].values()) < 1e-12);
  CHECK(Simulation(tube).run().kernels_per_step <= 4 * 3);
}

TEST_CASE("a dam breaks onto a wet bed as Stoker's solution says") {
  Simulation dam = on_host(R"toml(
    mesh = { box.cells = [200], order = 2 }
    equation.model = "shallow_water"
    boundary.default = "wall"
    initial = { h = "where(element_mean(x) < 0.5, 1, 0.1)", u = 0 }
    time.end = 0.1
  )toml");
  dam.run();
  // In the fan, 3 c = 2 c0 - (x - 0.5) / t. The plateau meets the fan's invariant and the bore's jump
  // conditions.
  const double c0 = std::sqrt(9.81);
  CHECK(value(dam.state(), probe(input("h"), 0.46)) ==
        Approx(std::pow((2 * c0 + 0.4) / (3 * c0), 2)).margin(0.01));
  CHECK(value(dam.state(), probe(input("h"), 0.65)) == Approx(0.39617).margin(0.002));
}

TEST_CASE("a shock is captured beside a dense cloud, and a bore beside an ocean") {
  const std::string common = R"toml(
    mesh = { box = { cells = [60], upper = [1.5] }, order = 3 }
    let = { far = "(1 + tanh((x - 1.2) / 0.06)) / 2", left = "x < 0.505" }
    boundary.default = "wall"
    initial.u = 0
    time.end = 0.15
  )toml";
  const auto fastest = [&](const Overrides& rest, const std::string& density) {
    Simulation simulation = on_host(common, rest);
    simulation.run();
    return value(simulation.state(), maximum(input("m")[0] / input(density)));
  };
  // Without capturing, the velocity behind the front overshoots by a tenth or more.
  CHECK(fastest({"equation.model=euler", "initial.p=where(left, 1, 0.25)",
                 "initial.rho=where(left, 1, 0.25) * (1 + 2000 * far)"},
                "rho") == Approx(star_state({1, 0, 1}, {0.25, 0, 0.25}).u).epsilon(0.04));
  // Stoker's solution has a plateau of depth 0.662.
  CHECK(fastest({"equation.model=shallow_water", "model.gravity=1", "model.bottom=-100 * far",
                 "initial.h=where(left, 1, 0.4) + 100 * far"},
                "h") == Approx(2 * (1 - std::sqrt(0.662))).epsilon(0.06));
}

TEST_CASE("a jump inside an element opens into a fan") {
  Simulation fan = on_host(R"toml(
    mesh = { box = { cells = [101], lower = [-1], upper = [1] }, order = 3 }
    equation.model = "burgers"
    boundary.default = "outflow"
    initial.u = "sign(x)"
    time.end = 0.5
  )toml");
  fan.run();
  CHECK(value(fan.state(), probe(input("u"), 0.25)) == Approx(0.5).margin(0.01));
}

TEST_CASE("shocks that reach a subsonic outflow without a pressure stop the run") {
  const std::string quadrants = R"toml(
    mesh = { box.cells = [6, 6], order = 2 }
    let = { R = "element_mean(x) > 0.5", U = "element_mean(y) > 0.5" }
    equation.model = "euler"
    boundary.default = "outflow"
    initial.rho = "where(U, where(R, 1.5, 0.5323), where(R, 0.5323, 0.138))"
    initial.u = ["where(R, 0, 1.206)", "where(U, 0, 1.206)"]
    initial.p = "where(U, where(R, 1.5, 0.3), where(R, 0.3, 0.029))"
    time.end = 0.3
  )toml";
  CHECK_THROWS_WITH(on_host(quadrants).run(), says("waves enter") && says("'transmissive'"));
}

TEST_CASE("Sedov's blast stays positive, and reaches its exact radius") {
  const std::string element = GENERATE("quadrilateral", "simplex");
  CAPTURE(element);
  // With this energy in a quarter of the plane, the radius is the root of t.
  const State end = run_positive(on_host(R"toml(
    mesh = { box.cells = [10, 10], order = 2 }
    equation.model = "euler"
    boundary.default = "wall"
    let.heat = "where(max(element_mean(x), element_mean(y)) < 0.1, 0.244816 / 0.1^2, 1e-12)"
    initial = { rho = 1, u = 0, p = "0.4 * heat" }
    time.end = 0.49
    monitor = { least_density = "minimum(rho)", least_pressure = "minimum(p)" }
  )toml",
                                         {"mesh.box.element=" + element}));
  const Expr rho = input("rho");
  CHECK(value(end, integral(input("E"))) == Approx(0.244816).epsilon(1e-10));
  // The densest gas lies within an element behind the shock, and the gas far ahead of it is undisturbed.
  const Expr radius = length(stack({x(), y()}));
  const double densest = value(end, maximum(where(equal(rho, maximum(rho)), radius, 0)));
  CHECK((densest > 0.6 && densest < 0.72));
  CHECK(value(end, maximum(where(radius > 1, abs(rho - 1), 0))) < 0.01);
}

TEST_CASE("a blast into cold, viscous gas stays positive, and keeps its energy") {
  const std::string element = GENERATE("quadrilateral", "simplex");
  CAPTURE(element);
  const State end = run_positive(on_host(R"toml(
    mesh = { box.cells = [5, 5], order = 3 }
    equation.model = "navier_stokes"
    model.viscosity = 1e-3
    boundary.default = "adiabatic_wall"
    initial = { rho = 1, u = 0, p = "where(max(element_mean(x), element_mean(y)) < 0.2, 10, 1e-9)" }
    time.steps = 10
    monitor = { least_density = "minimum(rho)", least_pressure = "minimum(p)" }
  )toml",
                                         {"mesh.box.element=" + element}));
  CHECK(value(end, integral(input("E"))) == Approx(1 + 0.96e-9 / 0.4).epsilon(1e-12));
  CHECK(end.time() > 5e-3);
}

TEST_CASE("a jet at Mach 2000 stays positive, and its head moves as the balance of momentum says") {
  const std::string element = GENERATE("quadrilateral", "simplex");
  CAPTURE(element);
  const State end =
      run_positive(on_host(example("jet.toml"), {"mesh.box.element=" + element, "mesh.box.cells=[12, 10]",
                                                 "mesh.order=2", "time.end=5e-4"}));
  // The head moves at 800 / (1 + sqrt(0.5 / 5)) = 608, so it is at x = 0.3, behind its bow shock.
  CHECK(value(end, probe(input("rho"), stack({0.22, 0.01}))) > 3);
  CHECK(value(end, probe(input("rho"), stack({0.55, 0.01}))) == Approx(0.5).epsilon(0.02));
}

TEST_CASE("coarse turbulence at a low Mach number loses energy, and is not taken for shocks") {
  Simulation vortex = on_host(example("taylor_green.toml"), {"mesh.box.cells=[2, 2, 2]", "mesh.order=2",
                                                             "model.riemann_solver=rusanov", "time.end=6"});
  CHECK(vortex.run().capturing_steps == 0);
  const double energy = vortex.measure().monitor.at(0).second;
  CHECK((energy > 0 && energy < 0.125));
}

TEST_CASE("Mach 3 flow over a step stays positive until t = 4") {
  const std::filesystem::path mesh =
      kProject / "tests/io/case/forward_step.msh";  // The example's, with size = 0.25.
  const State end = run_positive(on_host(example("forward_step.toml"), {"mesh.file=" + mesh.string()}));
  CHECK(end.time() == 4);
  // Rayleigh's pitot formula gives a pressure of 12.06 where the flow comes to rest, before the step.
  CHECK(value(end, probe(0.4 * input("E"), stack({0.59, 0.01}))) == Approx(12.06).epsilon(0.05));
  CHECK(value(end, probe(input("rho"), stack({0.05, 0.9}))) == Approx(1.4).epsilon(0.01));
}

}  // namespace opflow::test
