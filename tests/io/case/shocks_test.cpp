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

/// An example without the lines that start with one of `dropped`, and without its output.
std::string example(const std::string& name, const std::vector<std::string>& dropped = {}) {
  std::ifstream file(kProject / "examples/cases" / name);
  std::string text;
  for (std::string line; std::getline(file, line) && line != "[output]";)
    if (std::ranges::none_of(dropped, [&](const std::string& start) { return line.starts_with(start); }))
      text += line + '\n';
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
const Overrides kOverIntegrated{"equation.quadrature=5", "let.theta=limiter_factor([rho, p], 1e-13, 5)"};

}  // namespace

TEST_CASE("Sod's tube converges to the exact solution") {
  // The values that textbooks give.
  REQUIRE(star_state(kSodLeft, kSodRight).p == Approx(0.30313).epsilon(1e-4));
  REQUIRE(star_state(kSodLeft, kSodRight).u == Approx(0.92745).epsilon(1e-4));

  const bool viscous = GENERATE(true, false);
  const std::string text = viscous ? example("sod.toml") : example("sod.toml", {"viscous_flux"});
  std::vector<double> errors;
  for (const int cells : {20, 40, 80}) {
    const State end = run_positive(on_host(text, with_cells(cells, viscous ? Overrides() : kOverIntegrated)));
    errors.push_back(l1_error(end, kSodLeft, kSodRight));
    CHECK(value(end, integral(input("rho"))) == Approx(0.5625).epsilon(1e-13));
    CHECK(value(end, integral(input("E"))) == Approx(1.375).epsilon(1e-13));
  }
  CAPTURE(viscous, errors);
  // Jumps allow first order at most, and a contact a little less.
  CHECK(std::log2(errors[0] / errors[1]) > 0.75);
  CHECK(std::log2(errors[1] / errors[2]) > 0.75);
  CHECK(errors[2] < 0.005);
}

TEST_CASE("two rarefactions that leave a near vacuum need the limiter") {
  const Gas left{1, -2, 0.4};
  const Overrides apart{"initial.rho=1", "initial.u=where(left, -2, 2)", "initial.p=0.4",
                        "boundary.default=outflow", "time.end=0.15"};
  const std::string text = example("sod.toml", {"viscous_flux"});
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
}

TEST_CASE("a limited, viscous step on OpenCL is that of the host") {
  if (!has_opencl()) return;
  const Case tube(
      load(example("sod.toml"), {"mesh.box.cells=[21]", "time.steps=1", "time.dt=1e-4", "let.left=x < 0.49",
                                 "let.theta=limiter_factor([rho, p], 0.11)"}));
  const State host = run_positive(Simulation(tube, Device::find("host"))),
              device = run_positive(Simulation(tube));
  for (const auto& [name, shape] : host.fields())
    CHECK(distance(host[name].values(), device[name].values()) < 1e-12);
  CHECK(Simulation(tube).run().kernels_per_step <= 4 * 3);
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
