#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// One wavelength of sound in steel, written in whole numbers.
const std::string kSteelBar = R"toml([mesh]
box = { cells = [8], lower = [0], upper = [2], periodic = true }
order = 5

[parameters]
x0 = 0

[let]
steel = "element_mean(x) < x0 + 3"
wave = "sin(pi * (x - x0 - 5900 * t))"

[equation]
model = "acoustics"

[model]
speed = "where(steel, 5900, 1500)"
density = "1000 + 6800 * steel"

[exact]
p = "wave"
u = "wave / (7800 * 5900)"

[time]
dt = 1e-6
steps = 100

[monitor]
error = "norm(p - wave)"
)toml";

double final_error(const Overrides& overrides) {
  Simulation simulation = on_host(kSteelBar, overrides);
  simulation.run();
  return simulation.measure().monitor.back().second;
}

}  // namespace

// The discretization's own error is below 1e-6.
TEST_CASE("a model's parameters may be whole numbers") { CHECK(final_error({}) < 1e-6); }

TEST_CASE("a float32 case is as accurate at map coordinates") {
  CHECK(final_error({"mesh.precision=float32", "mesh.box.lower=[3950000.3]", "mesh.box.upper=[3950002.3]",
                     "parameters.x0=3950000.3"}) < 5e-6);
}

TEST_CASE("the quotient and the remainder of a case's numbers belong together") {
  for (const std::string tenth : {"0.1", "c / 10"}) {
    CHECK(value_of("c // (" + tenth + ")", kWave) == 9);
    CHECK(value_of("c % (" + tenth + ")", kWave) == Approx(0.1));
  }
}
