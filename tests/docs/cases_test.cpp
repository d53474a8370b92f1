// The manual's case files, their fragments, and its command lines.
#include <fstream>

#include "manual.hpp"
#include "support/npy.hpp"
#include "support/python.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// u = exp(-t) on a segment.
const std::string kDecay = R"toml(
[mesh]
box = { cells = [1] }
order = 1
[equation]
fields = ["u"]
rhs.u = "-u"
[initial]
u = 1
[time]
dt = 0.1
end = 1
)toml";

/// Fields without an equation, on square_msh().
const std::string kStillSquare = R"toml(
[mesh]
file = "square.msh"
order = 2
[equation]
fields = ["p"]
rhs.p = 0
[time]
dt = 1
steps = 1
)toml";

double figure(const Simulation& simulation, const Expr& e) { return simulation.state().evaluate(e).value(); }

}  // namespace

TEST_CASE("the whole cases of the manual keep a pulse's mass and energy") {
  const Desk desk;
  const std::string name = GENERATE("README/opflow.toml", "cases/case-files.toml");
  const Simulation pulse = desk.run(block(name), {"time.steps=10"});
  const Expr p = input("p"), u = input("u");
  // The integrals of exp(-100 r²) and of its square over the plane.
  CHECK(figure(pulse, integral(p)) == Approx(kPi / 100).epsilon(1e-5));
  CHECK(figure(pulse, pow(norm(p), 2) + pow(norm(u), 2)) == Approx(kPi / 200).epsilon(2e-5));
  CHECK(figure(pulse, norm(u)) > 1e-3);
}

TEST_CASE("a material has its value in its region") {
  const Desk desk;
  desk.write("square.msh", square_msh());
  const Simulation still = desk.run(kStillSquare + block("cases/materials.toml"), {"initial.p=c"});
  CHECK(figure(still, integral(input("p"))) == Approx((2 + 1) / 2.0));
}

TEST_CASE("the sponge of the manual damps at the rate that it gives") {
  const Desk desk;
  const Simulation still = desk.run(R"toml(
mesh = { box = { cells = [4, 4] }, order = 2 }
equation = { fields = ["p", "u[2]"], wave_speed = 2 }
initial = { p = 1, u = 0 }
time = { dt = 1e-4, end = 0.01 }
)toml" + block("cases/sponges.toml"));
  const Expr depth = max(1 - min(min(x(), 1 - x()), min(y(), 1 - y())) / 0.25, 0);
  CHECK(figure(still, maximum(abs(input("p") - exp(-0.01 * 10 * 2 / 0.25 * depth * depth)))) < 1e-9);
}

TEST_CASE("the two-point flux of the manual conserves the energy of Burgers' equation") {
  const Desk desk;
  const std::string breaking = R"toml(
mesh = { box = { cells = [4], periodic = true }, order = 3 }
initial.u = "sin(2 * pi * x)"
time = { dt = 1e-3, end = 0.3 }
)toml";
  const auto energy = [&](const std::string& end) {
    return figure(desk.run(breaking + block("equations/two-point-fluxes.toml"),
                           {"equation.wave_speed=0", "equation.shock_capturing=false", end}),
                  integral(pow(input("u"), 2)));
  };
  CHECK(energy("time.end=0.3") == Approx(energy("time.end=0")).epsilon(1e-7));
}

TEST_CASE("the complex field of the manual turns the phase of a well's lowest state") {
  const Desk desk;
  const Simulation well = desk.run(R"toml(
mesh = { box = { cells = [8], lower = [-6], upper = [6], periodic = true }, order = 5 }
exact.psi = "exp(-x^2 / 2 - i * t / 2)"
time.end = 0.1
)toml" + block("equations/complex-fields.toml"));
  CHECK(well.measure().error[0].second < 1e-3);
}

TEST_CASE("the dye of the manual moves with its gas, and diffuses") {
  const Desk desk;
  const Simulation dyed = desk.run(R"toml(
mesh = { box = { cells = [4], periodic = true }, order = 5 }
initial = { rho = 2, u = 1, p = 1, dye = "1 + sin(2 * pi * x)" }
time.end = 0.05
)toml" + block("equations/extra-fields-beside-a-model.toml"));
  CHECK(figure(dyed, norm(input("dye") - 1 - exp(-0.04 * kPi * kPi * t()) * sin(2 * kPi * (x() - t())))) <
        2e-4);
}

TEST_CASE("the averages of the manual are those of a decay, and its surface has a slope") {
  const Desk desk;
  const Simulation decay =
      desk.run(kDecay + block("output/time-averages.toml"), {"output.directory=out", "time.dt=0.01"});
  // The trapezoidal rule errs by dt² / 12 times the second derivative.
  CHECK(figure(decay, integral(input("mean_u"))) ==
        Approx((std::exp(-0.2) - std::exp(-1)) / 0.8).epsilon(1e-5));
  CHECK(figure(decay, input("mean_energy")) == Approx((std::exp(-0.4) - std::exp(-2)) / 1.6).epsilon(4e-5));

  desk.run(block("cases/case-files.toml") + block("output/output-on-a-boundary.toml"),
           {"output.directory=sound", "time.steps=0"});
  CHECK_THAT(desk.shell("cat sound/surface-xmax/solution-00000.vtu"), says("Name=\"slope\""));
}

TEST_CASE("sides that a case pairs by their names are joined") {
  const Desk desk;
  desk.write("square.msh", square_msh());
  const Simulation ring =
      desk.run(with_tables(kStillSquare, block("meshes/periodic-sides.toml")), {"initial.p=x"});
  const Expr p = input("p");
  // The jump of 1 across the joined sides counts once from each of them.
  CHECK(figure(ring, integral(abs(jump(p, {{"wall", {}}})))) == Approx(2));
}

TEST_CASE("data come from a view and from a checkpoint") {
  const Desk desk;
  desk.write("measured.msh", square_msh());
  const Discretization dg(read_mesh(desk.write("square.msh", square_msh())), 1);
  std::filesystem::create_directory("spin-up");
  write_checkpoint("spin-up/checkpoint-00004000.h5", State(dg, {{"p", y()}}));
  const Simulation driven = desk.run(kStillSquare + block("cases/data.toml"), {"equation.rhs.p=c"});
  CHECK(norm_in(driven.state(), input("p") - (y() + 1 + x())) < 1e-12);
}

TEST_CASE("the steady table solves Poisson's equation") {
  const Desk desk;
  const Simulation poisson = desk.run(R"toml(
mesh = { box = { cells = [4] }, order = 2 }
equation.model = "poisson"
model.source = 2
boundary.default = "dirichlet"
)toml" + block("cases/steady.toml"));
  CHECK(norm_in(poisson.state(), input("u") - x() * (1 - x())) < 1e-9);
}

TEST_CASE("the eigen table finds the tones of a string, and writes their modes") {
  const Desk desk;
  const Simulation string = desk.run(R"toml(
mesh = { box = { cells = [8] }, order = 4 }
equation = { fields = ["p", "u"], flux = { p = "[u]", u = "[p]" }, wave_speed = 1 }
boundary.default.u = "-u"
output.directory = "out"
)toml" + block("cases/eigenvalues.toml"));
  REQUIRE(string.modes().size() == 2);
  for (const int k : {0, 1})
    CHECK(std::abs(string.modes()[k].value - std::complex(0.0, (k + 1) * 3.14159265359)) < 1e-6);
  std::ostringstream list;
  list << std::ifstream("out/solution.pvd").rdbuf();
  CHECK_THAT(list.str(), says(R"(timestep="1")"));
}

TEST_CASE("the Butcher table of a case is of third order") {
  const Desk desk;
  const std::string kutta = with_tables(kDecay, block("time-stepping/butcher-tables.toml"));
  const Simulation decay = desk.run(kutta, {"time.dt=0.5", "time.steps=1"});
  CHECK(figure(decay, integral(input("u"))) == Approx(1 - 0.5 + 0.25 / 2 - 0.125 / 6));
}

TEST_CASE("a supersonic stream passes through the channel of the models' page") {
  const Desk desk;
  desk.write("square.msh", square_msh());
  const Simulation stream = desk.run(
      "mesh = { file = 'square.msh', order = 2 }\ntime.steps = 5\n" + block("models/models.toml"), {});
  CHECK(norm_in(stream.state(), input("m") - stack({1.4 * 3, 0.0})) < 1e-12);
}

TEST_CASE("a model's parameter follows its quantities") {
  const Desk desk;
  const Simulation gas = desk.run(R"toml(
mesh = { box = { cells = [2], periodic = true }, order = 1 }
equation.model = "navier_stokes"
parameters.mu0 = 0.5
initial = { rho = 1, u = 0, p = 4 }
time.steps = 1
monitor.mu = "integral(viscosity)"
)toml" + block("models/parameters-and-quantities.toml"));
  CHECK(gas.measure().monitor.at(0).second == Approx(0.5 * 8 / 4.38));
}

TEST_CASE("the layers line three sides of rock whose speed comes from a grid") {
  const Desk desk;
  desk.write("vp.npy", npy_file("<f8", "(2, 1)", bytes_of({2000.0, 5000.0})));
  const Simulation rock = desk.run(R"toml(
mesh = { box = { cells = [5, 5], lower = [0, -2000], upper = [2000, 0] }, order = 2 }
equation.model = "elasticity"
initial = { v = 0, stress = 0 }
time.steps = 1
monitor = { top = "probe(damping[1], [900, 0])", bottom = "probe(damping[1], [900, -2000])" }
)toml" + block("models/matched-layers.toml") +
                                       block("meshes/data-on-a-grid.toml"),
                                   {"model.vp=vp", "model.vs=1000", "model.density=2000"});
  CHECK(rock.measure().monitor.at(0).second == Approx(0).margin(1e-12));
  CHECK(rock.measure().monitor.at(1).second ==
        Approx(21.0 * 4000 / 400));  // The speed at the bottom is 4000.
}

TEST_CASE("the matched layer lies outside its rectangle") {
  const Desk desk;
  const Simulation layer = desk.run(R"toml(
mesh = { box = { cells = [12, 2], lower = [-1.8, -1], upper = [1.8, 1] }, order = 2 }
equation.model = "maxwell"
boundary.default = "pec"
initial = { E = 0, H = 0 }
time.steps = 1
monitor = { along = "integral(damping[0])", across = "integral(damping[1])" }
)toml" + block("models/matched-layers-2.toml"));
  const Measurements figures = layer.measure();
  CHECK(figures.monitor.at(0).second == Approx(2 * 2 * 40 * 0.3 / 3));
  CHECK(figures.monitor.at(1).second == Approx(0).margin(1e-12));
}

TEST_CASE("water drives oil out as Buckley and Leverett's solution says") {
  const Desk desk;
  const Simulation rock = desk.run(block("shocks/shocks-and-positivity.toml"));
  const Expr u = input("u");
  // A fan ends in a shock from u = 1 / sqrt(2), where the flux's tangent passes through 0.
  const double front = 0.1 + 0.5 * (1 + std::sqrt(2)) / 2;
  CHECK(figure(rock, integral(where(u > 0.35, 1.0, 0.0))) == Approx(front).margin(0.01));
  // The speed of u = 0.8 is 0.32 / 0.68².
  CHECK(figure(rock, probe(u, 0.1 + 0.5 * 0.32 / (0.68 * 0.68))) == Approx(0.8).margin(0.01));
  CHECK(figure(rock, minimum(u)) >= 0);
  CHECK(figure(rock, maximum(u)) < 1 + 1e-11);
}

TEST_CASE("viscosity and the limiter keep the density of a shock tube near its bounds") {
  const Desk desk;
  const Simulation tube = desk.run(R"toml(
mesh = { box = { cells = [10], periodic = true }, order = 2 }
initial = { rho = "where(x < 0.53, 1, 0.125)", u = 0, p = "where(x < 0.53, 1, 0.1)" }
)toml" + block("shocks/your-own-viscosity-and-limiter.toml"),
                                   {"time.steps=20"});
  CHECK(figure(tube, minimum(input("rho"))) > 0.1);
  CHECK(figure(tube, maximum(input("rho"))) < 1.05);
}

TEST_CASE("the example for convergence converges at its order plus one") {
  const Desk desk;
  std::filesystem::create_directory_symlink(OPFLOW_SOURCE "/examples", "examples");
  const auto summaries = desk.follow("cases/initial-and-exact-values.console");
  const double rate = std::log2(error_of("u", summaries.at(0)) / error_of("u", summaries.at(1)));
  CHECK(rate == Approx(number_after("of order", summaries[0]) + 1).margin(0.5));
}

TEST_CASE("the manual's message on a misspelt key is the real one") {
  const Desk desk;
  std::string wave = block("cases/case-files.toml");
  desk.write("wave.toml", wave.replace(wave.find("order"), 5, "odrer"));
  check_shown(block("cases/mistakes.text"), desk.shell("opflow run wave.toml", 2));
}

TEST_CASE("the overrides of the command line's page take effect") {
  const Desk desk;
  desk.write("wave.toml", with_tables(block("README/opflow.toml"), "[time]\nsteps = 1\n[output]\n"));
  CHECK_THAT(desk.follow("command-line/overrides.console")[0], says("2,048 elements of order 6"));
}

TEST_CASE("the restarts of the output's page continue a run") {
  const Desk desk;
  desk.write("wave.toml",
             with_tables(kDecay, "[time]\ndt = 0.0025\nend = 10\n[output]\ndirectory = 'out'\n"));
  desk.shell("opflow run wave.toml --set time.steps=4000");
  desk.shell("cp -r out spin-up");
  const auto outputs = desk.follow("output/restart.console");
  CHECK_THAT(outputs.at(1), says("t = 20"));
  CHECK_THAT(outputs.back(), says("t = 10"));
}

TEST_CASE("the commands of the logs' page read a run's log, and so does logpyle") {
  const Desk desk;
  std::filesystem::create_directories("examples/cases");
  desk.write("examples/cases/pulse.toml", kDecay + "[monitor]\nenergy = 'norm(u)^2'\n");
  desk.shell("opflow run examples/cases/pulse.toml --set output.directory=out/pulse");
  const auto outputs = desk.follow("logs/run-logs.console");
  CHECK_THAT(outputs.at(0), says("energy"));
  CHECK(std::filesystem::exists("energy.svg"));

  if (!has_python()) return;
  desk.write("read.py", block("logs/other-programs.python") + "print('rows', len(rows))\n");
  CHECK(number_after("rows", desk.shell("'" OPFLOW_PYTHON "' read.py")) == 10);
}
