// The transmissive boundary of an equation that is written out.
#include "cases.hpp"
#include "support/solving.hpp"

namespace opflow::test {
namespace {

/// A bump on a stream, which has left by the end.
const std::string kBumpyStream = R"toml(
mesh = { box.cells = [12], order = 3 }
equation = { fields = ["u"], flux.u = "u^2 / 2", wave_speed = "abs(u)", positive = ["u"] }
boundary.default = "transmissive"
initial.u = "1 + 0.05 * exp(-100 * (x - 0.5)^2)"
time.end = 1.2
monitor.remains = "maximum(abs(u - 1))"
)toml";

}  // namespace

TEST_CASE("a bump leaves a stream through a transmissive end, with any scheme") {
  const Overrides scheme =
      GENERATE(Overrides{}, Overrides{"equation.quadrature=9"},
               Overrides{"equation.two_point_flux.u=(2 * avg(u)^2 + avg(u^2)) / 6 * n"},
               Overrides{"equation.viscous_flux.u=0.002 * grad(u)"},
               Overrides{"equation.viscous_flux.u=0.002 * grad(u)", "time.stepper=ark3"});
  CAPTURE(scheme);
  Simulation stream = on_host(kBumpyStream, scheme);
  stream.run();
  CHECK(stream.measure().monitor.back().second < 1e-5);
}

TEST_CASE("transmissive sides on OpenCL are those of the host") {
  if (!has_opencl()) return;
  const std::string element = GENERATE("quadrilateral", "simplex");
  const Case sound(load(kWave, {"boundary.default=transmissive", "mesh.box.element=" + element}));
  Simulation host(sound, Device::find("host")), device(sound);
  host.run();
  device.run();
  CHECK(distance(host.state()["p"].values(), device.state()["p"].values()) < 1e-12);
}

TEST_CASE("a misspelt transmissive boundary is refused with the right name") {
  check_refused(kBumpyStream, {"boundary.default=transmisive"}, {"boundary.default", "\"transmissive\""});
}

}  // namespace opflow::test
