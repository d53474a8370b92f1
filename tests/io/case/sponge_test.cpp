// Damping layers along open boundaries.
#include "cases.hpp"
#include "support/solving.hpp"

namespace opflow::test {
namespace {

/// Sound that runs to the right, at the speed 3.
const std::string kRod = R"toml(
mesh = { box = { cells = [24], upper = [2] }, order = 4 }
equation = { fields = ["p", "u"], flux = { p = "3 * u", u = "3 * p" }, wave_speed = 3 }
boundary = { xmin = { p = 0, u = 0 }, xmax = { p = 0, u = 0, sponge = 1 } }
initial = { p = "exp(-50 * (x - 0.5)^2)", u = "exp(-50 * (x - 0.5)^2)" }
time.end = 0.4
)toml";

/// A pulse without a mean, which by the end has left the middle of the box.
const std::string kOpenBox = R"toml(
mesh = { box = { cells = [10, 10], lower = [-1, -1], element = "quadrilateral" }, order = 4 }
let.s = "16 * (x^2 + y^2)"
equation.model = "acoustics"
boundary.default.type = "absorbing"
initial = { p = "(1 - s) * exp(-s)", u = 0 }
time = { end = 2, cfl = 0.9 }
monitor.remains = "norm(where(max(abs(x), abs(y)) < 0.41, p, 0))"
)toml";

/// A shear flow, which is steady.
const std::string kShear = R"toml(
mesh = { box = { cells = [4, 2], element = "quadrilateral" }, order = 2 }
let.profile = "[0.2 + 0.3 * y, 0]"
equation.model = "euler"
boundary.xmin = { type = "inflow", rho = 1, u = "profile" }
boundary.xmax = { type = "outflow", p = 1, sponge = 0.5 }
boundary.default = "wall"
initial = { rho = 1, u = "profile", p = 1 }
time.steps = 10
monitor.change = "maximum(length(u - profile) + abs(p - 1))"
)toml";

double final_monitor(const std::string& text, const Overrides& overrides) {
  Simulation simulation = on_host(text, overrides);
  simulation.run();
  return simulation.measure().monitor.back().second;
}

}  // namespace

TEST_CASE("a wave that meets a sponge head-on decays by the integral of its rate, and does not reflect") {
  // The rate over the speed is 10 (x - 1)^2, whose integral is 10 (x - 1)^3 / 3.
  const std::string exact = "exp(-50 * (x - 1.7)^2 - 10 * max(x - 1, 0)^3 / 3)";
  CHECK(final_monitor(kRod, {"monitor.error=maximum(abs(p - " + exact + ") + abs(u - p))"}) < 1e-3);
}

TEST_CASE("a sponge takes most of what the sides and corners of a box would reflect") {
  const std::string type = "boundary.default.type=" + GENERATE(std::string("absorbing"), "transmissive");
  CAPTURE(type);
  CHECK(final_monitor(kOpenBox, {type, "boundary.default.sponge=0.6"}) < final_monitor(kOpenBox, {type}) / 5);
}

TEST_CASE("a sponge damps the sound that an outflow's pressure would send back whole") {
  const Overrides sound{"mesh={box={cells=[20], upper=[2]}, order=4}",
                        "let={profile=0.2, w='1e-4 * (x - 0.5) * exp(-80 * (x - 0.5)^2)'}",
                        "boundary={xmin={type='far_field', rho=1.4, u=0.2, p=1}, xmax={type='outflow', p=1}}",
                        "initial={rho='1.4 + w', u='0.2 + w / 1.4', p='1 + w'}", "time={end=3, cfl=0.9}"};
  Overrides damped = sound;
  damped.emplace_back("boundary.xmax.sponge=0.9");
  CHECK(final_monitor(kShear, damped) < final_monitor(kShear, sound) / 50);
}

TEST_CASE("a sponge leaves a steady flow alone, whatever its condition gives") {
  const Overrides outlet =
      GENERATE(Overrides{}, Overrides{"boundary.xmax={type='transmissive', sponge=0.5}"},
               Overrides{"boundary.xmin.sponge=0.3"},
               Overrides{"boundary.xmax={type='far_field', rho=1, u='profile', p=1, sponge=0.5}"},
               Overrides{"let.profile=[0.3, 0]", "mesh.box.element=simplex",
                         "equation.viscous_flux.m=0.01 * grad(m)", "time.stepper=ark3"});
  CAPTURE(outlet);
  CHECK(final_monitor(kShear, outlet) < 1e-11);
}

TEST_CASE("a sponge lets the given wave enter undamped") {
  const std::string wave = "'sin(3 * t - x)'";
  const Overrides entering{"exact={p=" + wave + ", u=" + wave + "}", "initial={}",
                           "boundary.xmin={type='exact', sponge=0.5}", "boundary.xmax=exact",
                           "monitor.error=maximum(abs(p - sin(3 * t - x)))"};
  CHECK(final_monitor(kRod, entering) < 1e-5);
}

TEST_CASE("the automatic step follows a sponge that is far thinner than an element") {
  const Overrides thin{"boundary.xmax.sponge=0.01", "time.end=0.6", "monitor.most=maximum(abs(p))"};
  CHECK(final_monitor(kRod, thin) < 1);
}

TEST_CASE("a model's condition takes a sponge in C++") {
  const Model advection("advection", 1, {{"velocity", 2}});
  const ConservationLaw law =
      advection.law({{"xmin", "inflow", {{"u", 0}}}, {"xmax", "outflow", {{"sponge", 0.5}}}});
  const Discretization dg(box_mesh({.cells = {4}}), 3, test::on_host());
  const State state(dg, with_running_means(law, advection.state({{"u", x()}})));
  CHECK(distance(state["u_sponge"].values(), state["u"].values()) == 0);

  const Fields rates =
      bind(right_hand_side(law), dg)({{"u", state["u"]}, {"u_sponge", dg.interpolate(x() - 1)}});
  const Field exact = dg.interpolate(-2 - 40 * pow(max(2 * x() - 1, 0), 2));
  CHECK(distance(rates.at("u").values(), exact.values()) < 1e-11);
  CHECK_THROWS_WITH(advection.law({{"default", "wall", {{"sponge", 0.5}}}}), says("open boundary"));
}

TEST_CASE("a sponge is refused on a wall, without waves, and with a width that makes no sense") {
  check_override("boundary.default.sponge=0.1", {"boundary.default.sponge", "open boundary"});
  check_refused(kShear, {"boundary.default.sponge=0.1"}, {"boundary.default.sponge", "open boundary"});
  check_refused(kRod, {"equation={fields=['p', 'u'], viscous_flux.p='grad(p)'}"}, {"sponge", "wave speed"});
  check_refused(kRod, {"boundary.xmax.sponge=0"}, {"boundary.xmax.sponge", "positive"});
  check_refused(kRod, {"boundary.xmax.sponge=p"}, {"boundary.xmax.sponge", "width"});
  check_refused(kRod, {"boundary.xmax.type=transmissive"}, {"boundary.xmax.p", "no states"});
  for (const char* wide : {"boundary.xmax.sponge=2", "boundary.xmin.sponge=1.1"})
    CHECK_THROWS_WITH(on_host(kRod, {wide}).run(), says("cover the whole mesh"));
}

}  // namespace opflow::test
