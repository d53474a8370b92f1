// Settings of the scheme that could give a wrong answer without a word.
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
  constexpr double kRate = 9.869604401089358;  // pi^2
  return std::sqrt(8 / kRate * (std::exp(-2 * kRate * diffused) + std::exp(-18 * kRate * diffused) / 9));
}

std::string warnings_of(const Overrides& overrides) {
  WarningInbox inbox;
  inbox.take();
  on_host(kWave, overrides);
  std::string text;
  for (const Warning& warning : inbox.take()) text += warning.message;
  return text;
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

TEST_CASE("second derivatives in a viscous flux are refused") {
  CHECK_THROWS_WITH(on_host(kCooling, {"equation.viscous_flux.u=grad(u^3 - grad(grad(u)))"}),
                    says("only first derivatives") && says("viscous_flux.u"));
}

TEST_CASE("too coarse a rule, and derivatives without face terms, get a warning") {
  CHECK(warnings_of({"equation.quadrature=4"}).empty());
  CHECK_THAT(warnings_of({"equation.quadrature=2"}), says("take at least 4"));
  CHECK_THAT(warnings_of({"equation.flux={}", "equation.rhs.p=div(grad(p))"}), says("no terms on faces"));
}

}  // namespace opflow::test
