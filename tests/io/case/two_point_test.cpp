// Two-point fluxes in cases.
#include "cases.hpp"

namespace opflow::test {
namespace {

const std::string kSplitForm =
    R"toml(mesh = { box = { cells = [3, 3], periodic = true, element = "quadrilateral" }, order = 3 }
[equation]
fields = ["u"]
two_point_flux.u = "avg(u) * dot([1, 2], n)"
wave_speed = "abs(dot([1, 2], n))"
[initial]
u = "sin(2 * pi * x) * cos(2 * pi * y)"
[time]
dt = 0.01
steps = 3
[monitor]
value = "probe(u, [0.1, 0.2])"
)toml";

double value_at_end(const Overrides& overrides) {
  Simulation simulation = on_host(kSplitForm, overrides);
  simulation.run();
  return simulation.measure().monitor[0].second;
}

}  // namespace

TEST_CASE("the mean of a flux as a two-point flux gives the usual scheme") {
  const std::string plain =
      "equation={fields = ['u'], flux.u = '[u, 2 * u]', wave_speed = 'abs(dot([1, 2], n))'}";
  CHECK(value_at_end({}) == Approx(value_at_end({plain})).epsilon(1e-13));
  CHECK(value_at_end({"equation.two_point_flux.u=0", "equation.wave_speed=0"}) ==
        Approx(value_at_end({"time.steps=0"})).epsilon(1e-13));
  // A coefficient may be a derivative, as a stream function's.
  CHECK(value_at_end({"equation.two_point_flux.u=avg(u) * dot(avg(curl(y - 2 * x)), n)"}) ==
        Approx(value_at_end({})).epsilon(1e-12));
}

TEST_CASE("a wrong two-point flux is refused at its line, and earlier output stays") {
  const ScratchFolder folder;
  const std::string directory = "output.directory=" + (folder.path() / "out").string();
  value_at_end({directory});
  const auto written = std::filesystem::last_write_time(folder.path() / "out/solution.pvd");
  const auto check = [&](const std::string& change, const std::string& cause) {
    CHECK_THROWS_WITH(on_host(kSplitForm, {directory, change}).run({.overwrite = true}),
                      says("wave.toml:4") && says(cause) && says("hint"));
    CHECK(std::filesystem::last_write_time(folder.path() / "out/solution.pvd") == written);
  };
  check("mesh.box.element=simplex", "give flux in its place");
  check("equation.quadrature=8", "leave out the quadrature");
  check("equation.flux.u=[2 * u, u]", "not consistent");
}

}  // namespace opflow::test
