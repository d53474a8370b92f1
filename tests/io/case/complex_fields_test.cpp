#include <complex>

#include <cmath>
#include <numbers>

#include <opflow/core/base/files.hpp>

#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;
using namespace std::complex_literals;

namespace {

/// A free particle on a ring, in the state of wavenumber 1, whose energy is 1/2.
const std::string kParticle = R"toml([mesh]
box = { cells = [4], upper = ["2 * pi"], periodic = true }
order = 5

[let]
i = "complex(0, 1)"

[equation]
fields = ["psi: complex128"]
viscous_flux.psi = "i / 2 * grad(psi)"
viscous_scheme = "ip"

[exact]
psi = "exp(i * (x - t / 2))"
)toml";

Simulation example_case(const std::string& name, Overrides overrides,
                        const Device& device = Device::find("host")) {
  overrides.emplace_back("output={}");
  return Simulation(load_case(SOURCE_DIR "/examples/cases/" + name, overrides), device);
}

Measurements after_run(Simulation simulation) {
  simulation.run();
  return simulation.measure();
}

/// The plane wave exp(ikx), plus what the soft unit disk scatters. Each order of that has `reflected(m)`
/// times as much of the incoming Hankel function as of the outgoing one.
std::complex<double> around_disk(double k, double r, double angle, const auto& reflected) {
  std::complex<double> sum = std::exp(1i * k * r * std::cos(angle));
  for (int m = 0; m < 25; ++m) {
    const auto radial = [&](double s) {
      const std::complex outgoing(jn(m, k * s), yn(m, k * s));
      return outgoing + reflected(m) * std::conj(outgoing);
    };
    sum -= (m == 0 ? 1.0 : 2.0) * std::pow(1i, m) * jn(m, k) * radial(r) / radial(1) * std::cos(m * angle);
  }
  return sum;
}

}  // namespace

TEST_CASE("a wave packet swings through a harmonic well as one complex field") {
  const Measurements found = after_run(example_case("schrodinger.toml", {"time.end=1"}, Device::preferred()));
  // The packet has the norm 1, and elements of order 5 hold it to about 1e-4.
  CHECK(found.error[0].second < 3e-4);
  CHECK(found.monitor[0].second == Approx(1).margin(1e-5));
  CHECK(found.monitor[1].second == Approx(2 * std::cos(1.0)).margin(1e-4));
}

TEST_CASE("every kind of stepper turns a complex field's phase") {
  const Overrides steps =
      GENERATE(Overrides{"time.stepper=ssprk3"}, Overrides{"time.stepper=ab3"},
               Overrides{"time.stepper=bs32", "time.tolerance=1e-6"},
               Overrides{"time.stepper=ark3", "time.dt=0.05"}, Overrides{"time.stepper=esdirk3"},
               Overrides{"mesh.precision=float32", "equation.fields=['psi: complex64']"});
  CAPTURE(steps);
  // Without any step the error would be 0.25.
  CHECK(after_run(on_host(kParticle + "[time]\nend = 0.2", steps)).error[0].second < 3e-4);
}

TEST_CASE("a complex field may depend on its own magnitude, beside a real one") {
  // Each of the two adds 1 to the energy of a wave of amplitude 1.
  const Measurements found = after_run(on_host(
      kParticle + "[time]\nend = 0.2",
      {"equation.fields=['a', 'psi: complex128']", "equation.rhs.psi=-i * (abs(psi)^2 + a / (1 + t)) * psi",
       "equation.rhs.a=real(psi * conj(psi))", "exact={a='1 + t', psi='exp(i * (x - 2.5 * t))'}"}));
  CHECK(found.error[0].second < 1e-4);
  CHECK(found.error[1].second < 3e-4);
}

TEST_CASE("complex waves are carried by a flux, and need data where they enter") {
  const std::string text = kParticle + "[time]\nend = 1";
  Overrides carried{"mesh.box.periodic=false", "boundary.default=exact",
                    "equation={fields=['psi: complex128'], flux.psi='psi / 2', wave_speed=0.5}"};
  CHECK(after_run(on_host(text, carried)).error[0].second < 3e-4);
  carried.insert(carried.end(), {"boundary.default={}", "time.end=10"});
  CHECK_THROWS_WITH(on_host(text, carried).run(), says("undetermined"));
}

TEST_CASE("a shock in a complex field is captured, and moves at Rankine and Hugoniot's speed") {
  // This is Burgers' equation for the imaginary part.
  Simulation shock =
      on_host(kParticle + "[time]\nend = 1",
              {"mesh={box={cells=[16], lower=[-1], upper=[1]}, order=2}", "boundary.default=transmissive",
               "equation={fields=['psi: complex128'], flux.psi='abs(psi) * psi / 2', wave_speed='abs(psi)'}",
               "exact.psi=where(x < t / 2, i, 0)", "monitor.largest=maximum(abs(psi))"});
  CHECK(shock.run().capturing_steps > 0);
  // It is spread over about one element.
  CHECK(shock.measure().error[0].second < 0.2);
  CHECK(shock.measure().monitor[0].second < 1.05);
}

TEST_CASE("a linear complex equation has its own eigenvalues, and not their conjugates") {
  Simulation well = on_host(kParticle + "[eigen]\ncount = 3",
                            {"mesh.box={cells=[12], lower=[-6], upper=[6]}", "boundary.default.psi=0",
                             "equation.rhs.psi=-i * x^2 / 2 * psi"});
  well.run();
  for (int level = 0; level < 3; ++level)
    CHECK(std::abs(well.modes()[level].value + 1i * (level + 0.5)) < 1e-5);
  CHECK(well.state().evaluate(maximum(abs(input("psi") - exp(-x() * x() / 2)))).value() < 1e-4);
}

TEST_CASE(
    "Newton's method finds a complex steady state, whose amplitude and phase decay at their own rates") {
  // At psi = i, a change a + ib has the rates (-a, -3b).
  Overrides cubic{"equation={fields=['psi: complex128'], rhs.psi='i - abs(psi)^2 * psi'}", "exact.psi=i",
                  "initial.psi=1", "mesh.order=1", "mesh.box.cells=[1]"};
  CHECK(after_run(on_host(kParticle + "[steady]", cubic)).error[0].second < 1e-9);
  cubic.emplace_back("initial.psi=i");
  Simulation disturbed = on_host(kParticle + "[eigen]\ncount = 3", cubic);
  disturbed.run();
  CHECK(std::abs(disturbed.modes()[0].value + 1.0) < 1e-8);
  CHECK(std::abs(disturbed.modes()[2].value + 3.0) < 1e-8);
}

TEST_CASE("scattering by a disk matches its series") {
  Simulation scattering = example_case("scattering.toml", {});
  scattering.run();
  CHECK(scattering.solve_report()->solver == "direct");
  const Measurements::Figures probes = scattering.measure().monitor;
  CHECK(probes[1].first == "ahead_imag");

  constexpr double k = 3, kOuter = 4;
  // That which makes du/dr = (ik - 1 / 2r) u hold on the outer circle.
  const auto by_condition = [&](int m) {
    const auto hankel = [&](int order) { return std::complex(jn(order, k * kOuter), yn(order, k * kOuter)); };
    const std::complex slope = k * (hankel(m - 1) - hankel(m + 1)) / 2.0, factor = 1i * k - 0.5 / kOuter;
    return -(slope - factor * hankel(m)) / (std::conj(slope) - factor * std::conj(hankel(m)));
  };
  for (const auto& [first, r, angle] : {std::tuple(0, 1.5, std::numbers::pi), std::tuple(2, 2.0, 0.0)}) {
    const std::complex found(probes[first].second, probes[first + 1].second);
    // Elements of order 4 span 0.4 wavelengths.
    CHECK(std::abs(found - around_disk(k, r, angle, by_condition)) < 5e-4);
    // The condition reflects about (m / 2kr)² of the order m, and those up to 3 are scattered.
    CHECK(std::abs(found - around_disk(k, r, angle, [](int) { return 0.0; })) < 0.03);
  }
}

TEST_CASE("a lossy medium makes Helmholtz's field complex, and a real one leaves it real") {
  const std::string rod = R"toml(mesh = { box.cells = [4], order = 5 }
equation.model = "helmholtz"
model.wavenumber = 3
boundary = { xmin = { type = "dirichlet", u = 1 }, xmax = "neumann" }
steady = {}
)toml";
  CHECK(on_host(rod).state().complex_fields().empty());
  const Overrides lossy{"model.conductivity=complex(2, -1)", "let.k=3 / sqrt(complex(2, -1))"};
  for (const auto& [end, solution] : {std::pair("neumann", "cos(k * (1 - x)) / cos(k)"),
                                      std::pair("radiation", "exp(complex(0, 1) * k * x)")}) {
    Simulation solved = on_host(rod, {lossy[0], lossy[1], std::string("boundary.xmax=") + end,
                                      std::string("monitor.miss=norm(u - ") + solution + ")"});
    CHECK(after_run(solved).monitor[0].second < 1e-6);
  }
}

TEST_CASE("a complex field restarts bit for bit, is data for another case, and is two arrays in VTK") {
  const ScratchFolder folder;
  const std::string text = kParticle + "[time]\nstepper = 'ab3'\ndt = 0.001\nsteps = 8";
  const std::string output = "output.directory=" + folder.path().string();
  Simulation whole = on_host(text), continued = on_host(text, {output});
  whole.run();
  on_host(text, {output, "time.steps=5"}).run();
  continued.run({.restart = ""});
  CHECK(continued.state()["psi"].values() == whole.state()["psi"].values());
  CHECK_THAT(read_file(folder.path() / "solution-00000.vtu"), says("\"real(psi)\"") && says("\"imag(psi)\""));

  const std::filesystem::path saved = list_checkpoints(folder.path()).at(8);
  CHECK(on_host(text, {"data.old={file='" + saved.string() + "', name='psi'}", "initial.psi=old"})
            .state()["psi"]
            .values() == whole.state()["psi"].values());
  CHECK_THROWS_WITH(read_checkpoint(saved, State(whole.state().discretization(), {{"psi", 0}})),
                    says("has the fields 'psi: complex', but this run has 'psi'"));
}

TEST_CASE("a complex field has the precision of its case") {
  check_refused(kParticle + "[time]\nend = 1", {"mesh.precision=float32"},
                {"complex128", "makes it complex64"});
}
