#include <numbers>

#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

const std::string kMembrane = R"toml(
mesh = { box = { cells = [3, 3], element = "quadrilateral" }, order = 4 }
equation.model = "heat"
boundary.default = "dirichlet"
eigen.count = 4
)toml";

}  // namespace

TEST_CASE("a gas between a hot and a cold wall settles with the mass that it had") {
  Simulation gas = on_host(R"toml(
mesh = { box = { cells = [6] }, order = 3 }
equation.model = "navier_stokes"
model.viscosity = 0.1
boundary = { xmin = { type = "isothermal_wall", T = 1 }, xmax = { type = "isothermal_wall", T = 2 } }
initial = { rho = 1, u = [0], p = 1 }
steady = {}
monitor = { mass = "integral(rho)", pressure = "integral(p)" }
)toml");
  gas.run();
  // The temperature is 1 + x, and the density p over that.
  CHECK(gas.measure().monitor[0].second == Approx(1).epsilon(1e-7));
  CHECK(gas.measure().monitor[1].second == Approx(1 / std::numbers::ln2).epsilon(1e-6));
}

TEST_CASE("the default viscous scheme of a search for eigenvalues has no false ones") {
  Simulation membrane = on_host(kMembrane);
  membrane.run();
  const std::array squares{2, 5, 5, 8};
  for (std::size_t k = 0; k < squares.size(); ++k)
    CHECK(membrane.modes().at(k).value.real() ==
          Approx(-squares[k] * std::pow(std::numbers::pi, 2)).epsilon(1e-3));
  CHECK(load(kMembrane, {"equation.viscous_scheme=br1"}).law.viscous_scheme == ViscousScheme::Br1);
}

TEST_CASE("fields at rest are the modes nearest to zero in a cavity") {
  Simulation cavity = on_host(kMembrane, {"equation.model=maxwell", "boundary.default=pec", "mesh.order=2"});
  cavity.run();
  for (const Eigenmode& mode : cavity.modes()) CHECK(std::abs(mode.value) < 1e-9);
}

TEST_CASE("mistakes in the keys of solvers are refused") {
  check_refused(kMembrane, {"eigen.count=0"}, {"eigen.count"});
  check_refused(kMembrane, {"eigen.near=[1, 2, 3]"}, {"eigen.near", "[real, imaginary]"});
  check_refused(kMembrane + "steady = {}\n", {}, {"steady", "eigen"});
  check_refused(kMembrane, {"steady={solver = 'direct', preconditioner = 'multigrid'}"},
                {"no preconditioner"});
  check_refused(kWave, {"time.stepper=esdirk3", "time.implicit.p=-p"}, {"all terms"});
}
