#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// A rough flow through a channel, with a dye that is 0.3 of the gas everywhere.
const std::string kDyedGas = R"toml([mesh]
box = { cells = [2, 2], element = "quadrilateral" }
order = 2

[let]
density = "1 + sin(5 * x + 3 * y) / 3"

[equation]
model = "euler"
fields = ["dye"]
flux.dye = "dye * u"
shock_capturing = false

[boundary]
xmin = { type = "far_field", rho = 2, u = [0.5, 0], p = 1, dye = 0.6 }
xmax = { type = "outflow", p = 0.8 }
ymin = "wall"
ymax = "transmissive"

[initial]
rho = "density"
u = ["0.5 + y / 4", "cos(4 * x) / 4"]
p = "1 + x * y"
dye = "0.3 * density"

[time]
dt = 0.004
steps = 2

[monitor]
spread = "maximum(abs(dye / rho - 0.3))"
)toml";

}  // namespace

TEST_CASE("a uniform concentration stays uniform") {
  const Overrides viscous{"equation.model=navier_stokes", "model.viscosity=0.01",
                          "boundary.ymin=adiabatic_wall",
                          "equation.viscous_flux.dye=0.01 * rho * grad(dye / rho)", "time.dt=0.001"};
  const Overrides scheme =
      GENERATE_COPY(Overrides{}, Overrides{"mesh.box.element=simplex", "model.riemann_solver=low_mach"},
                    Overrides{"equation.shock_capturing=true", "model.riemann_solver=hllc",
                              "time.stepper=ssprk3", "let.density=where(x + y < 0.8, 1, 0.2)"},
                    viscous);
  CAPTURE(scheme);
  Simulation flow = on_host(kDyedGas, scheme);
  flow.run();
  CHECK(flow.measure().monitor[0].second < 1e-13);
}

TEST_CASE("a uniform concentration stays uniform in water over a slope") {
  Simulation lake = on_host(R"toml(mesh = { box.cells = [2, 2], order = 2 }
equation = { model = "shallow_water", fields = ["salt"], flux.salt = "salt * u", shock_capturing = true }
model.bottom = "x * y / 4"
boundary.default = "wall"
let.depth = "where(x + y < 0.8, 1, 0.5)"
initial = { h = "depth", u = 0, salt = "0.3 * depth" }
time = { stepper = "ssprk3", dt = 0.001, steps = 1 }
monitor.spread = "maximum(abs(salt / h - 0.3))"
)toml");
  lake.run();
  CHECK(lake.measure().monitor[0].second < 1e-13);
}

TEST_CASE("tracers go with the gas, stay within its walls, and leave it alone") {
  const Discretization dg(box_mesh({.cells = {4, 1}, .periodic = {true, false}, .element = "quadrilateral"}),
                          4, {.device = Device::find("host")});
  const Expr dyes = input("dyes", Shape{2});
  const Model gas("navier_stokes", 2, {{"viscosity", 0}}),
      dyed = gas.with_fields({dyes}, {{"dyes", outer(dyes, gas["u"])}});
  const auto wave = [](const Expr& s) { return stack({2 + sin(2 * pi() * s), 1 + y()}); };
  State state(dg, dyed.state({{"rho", 2}, {"u", stack({1, 0})}, {"p", 1}, {"dyes", wave(x())}}));
  const ConservationLaw law =
      dyed.law({{"default", "slip_wall"}},
               {.viscous_flux = {{"dyes", stack({0 * grad(dyes[0]), 1e-2 * grad(dyes[1])})}}});
  Stepper(ssprk3(), right_hand_side(law), 0.002).advance(state, Steps{10});
  // The wave has changed by 0.13, and elements of order 4 hold it to 1e-3.
  CHECK(state.evaluate(maximum(abs(dyes - wave(x() - t()))[0])).value() < 2e-3);
  CHECK(state.evaluate(integral(dyes[1], "ymin")).value() > 1.001);
  CHECK(state.evaluate(integral(dyes[1])).value() == Approx(1.5).epsilon(1e-13));
  CHECK(state.evaluate(maximum(abs(gas["p"] - 1))).value() < 1e-12);
}

TEST_CASE("an extra field needs a name of its own, and a value where the flow enters") {
  check_refused(kDyedGas, {"equation.fields=['dye', 'gamma']"},
                {"equation.fields", "a parameter of the model"});
  check_refused(kDyedGas, {"boundary.xmin={type='far_field', rho=1, u=0, p=1}"},
                {"boundary.xmin", "a value for 'dye'"});
  check_refused(kDyedGas, {"initial={rho=1, u=0, p=1}"}, {"initial", "a value for 'dye'"});
  CHECK_THROWS_WITH(on_host(kDyedGas, {"equation.flux.dye=100 * dye * u"}).run(),
                    says("the wave speed is far below"));
}
