#include <fmt/core.h>

#include "jobs.hpp"
#include "support/datasets.hpp"

using namespace opflow::test;

TEST_CASE("on three ranks, each source counts once and receivers give the serial values") {
  if (!has_mpi()) return;
  const Workspace here;
  here.write("ramp.csv", "0,0\n1,2\n");
  here.write("stations.csv", "x,y\n0,0\n0.5,0.5\n0.9,0.2\n0.1,0.8\n");
  // A source at each inner vertex, so that some lie between ranks.
  std::string text = R"toml(
mesh = { box = { cells = [4, 4] }, order = 2 }
equation = { model = "acoustics" }
model.speed = 2
boundary.default = "wall"
initial = { p = 0, u = 0 }
time = { dt = 0.005, steps = 20 }
monitor.total = "integral(p)"
receivers.r = { file = "stations.csv", record = "[p, div(u)]", every = 0.007 }
)toml";
  for (const char* x : {"25", "50", "75"})
    for (const char* y : {"25", "50", "75"})
      text +=
          fmt::format("source.s{0}{1} = {{ at = [0.{0}, 0.{1}], p = \"x * table('ramp.csv', t)\" }}\n", x, y);
  here.write("shots.toml", text);
  const auto run = [&](int ranks, const std::string& folder) {
    const auto summary =
        launch(here, ranks,
               {{"run", "shots.toml", "--device", "host", "--json", "--set", "output.directory=" + folder}})
            .json();
    CHECK(summary.at("monitor").at("total").get<double>() == Approx(9 * 0.5 * 0.1 * 0.1).epsilon(1e-12));
    return read_dataset(here.path() / folder / "receivers-r.h5", "values").values;
  };
  const std::vector<double> serial = run(0, "serial"), shared = run(3, "shared");
  REQUIRE(shared.size() == 15 * 4 * 2);
  for (std::size_t i = 0; i < shared.size(); ++i)
    CHECK(shared[i] == Approx(serial.at(i)).epsilon(0).margin(1e-11));
}

TEST_CASE("on three ranks, a gradient is the serial one, in time and of a steady state") {
  if (!has_mpi()) return;
  const Workspace here;
  here.write("spread.toml", R"toml(
mesh = { box = { cells = [4, 3] }, order = 2 }
parameters = { nu = 0.02, a = 1 }
boundary.default.u = "a * x"
initial.u = "x * y"
source.s = { at = [0.5, 0.4], u = "a" }
receivers.r = { points = [[0.1, 0.2], [0.5, 0.5], [0.9, 0.8]], record = "u", every = 0.007 }
time = { dt = 0.004, steps = 12 }
output.directory = "out"
[equation]
fields = ["u"]
viscous_flux.u = "nu * grad(u)"
viscous_scheme = "ip"
rhs.u = "-u^3"
[gradient]
objective = "integral(y * u^2)"
observed.r = "out/receivers-r.h5"
of = ["nu", "a", "initial.u"]
memory = "4 kB"
)toml");
  REQUIRE(here.opflow({"run", "spread.toml", "--device", "host", "--set", "parameters.a=2"}).status == 0);
  for (const std::vector<std::string>& more : std::vector<std::vector<std::string>>{
           {"--check"},
           {"--set", "steady={}", "--set", "gradient={objective = 'integral(u^2)', of = ['nu', 'a']}"}}) {
    std::vector<std::string> words{"gradient", "spread.toml", "--device", "host", "--json", "--overwrite"};
    words.insert(words.end(), more.begin(), more.end());
    const auto serial = launch(here, 0, {words}).json(), shared = launch(here, 3, {words}).json();
    for (const auto& [control, value] : serial.at("gradient").items())
      CHECK(shared.at("gradient").at(control).get<double>() == Approx(value.get<double>()).epsilon(1e-8));
  }
}
