// Damping layers along open boundaries.
#include "cases.hpp"
#include "support/solving.hpp"

namespace opflow::test {
namespace {

/// Sound that runs to the right, at the speed 3.
const std::string kSoundInRod = R"toml(
mesh = { box = { cells = [24], upper = [2] }, order = 4 }
equation = { fields = ["p", "u"], flux = { p = "3 * u", u = "3 * p" }, wave_speed = 3 }
boundary = { xmin = { p = 0, u = 0 }, xmax = { p = 0, u = 0, sponge = 1 } }
initial = { p = "exp(-50 * (x - 0.5)^2)", u = "exp(-50 * (x - 0.5)^2)" }
time.end = 0.4
)toml";

/// A packet of sound at 45 degrees. By the end, the box holds what its right side has reflected.
const std::string kOblique = R"toml(
mesh = { box = { cells = [20, 3], upper = [4, 0.5], periodic = [false, true], element = "quadrilateral" }, order = 4 }
let.packet = "exp(-4 * (x - 1.25)^2) * cos(4 * pi * (x + y))"
equation.model = "acoustics"
boundary = { xmin = "absorbing", default = "absorbing" }
initial = { p = "packet", u = "packet * [1, 1] / sqrt(2)" }
time = { end = 6.5, cfl = 0.9 }
monitor.remains = "norm(p)"
)toml";

/// A shear flow, which is steady.
const std::string kShearFlow = R"toml(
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

double monitor_at_end(const std::string& text, const Overrides& overrides) {
  Simulation simulation = on_host(text, overrides);
  simulation.run();
  return simulation.measure().monitor.back().second;
}

}  // namespace

TEST_CASE("a wave that meets a sponge head-on decays by the integral of its rate, and does not reflect") {
  // The rate over the speed is 10 (x - 1)^2, whose integral is 10 (x - 1)^3 / 3.
  const std::string exact = "exp(-50 * (x - 1.7)^2 - 10 * max(x - 1, 0)^3 / 3)";
  CHECK(monitor_at_end(kSoundInRod, {"monitor.error=maximum(abs(p - " + exact + ") + abs(u - p))"}) < 1e-3);
}

TEST_CASE("a sponge takes nearly all that an open side would reflect of an oblique wave") {
  // The side reflects tan²(22.5°) of the packet, whose norm is the fourth root of π / 128.
  const double reflected = monitor_at_end(kOblique, {});
  CHECK(reflected == Approx(0.1716 * 0.3958).epsilon(0.2));
  for (const std::string type : {"absorbing", "transmissive"})
    CHECK(monitor_at_end(kOblique, {"boundary.default={type='" + type + "', sponge=1.5}"}) < reflected / 20);
}

TEST_CASE("a sponge damps the sound that an outflow's pressure would send back whole") {
  const Overrides sound{"mesh={box={cells=[20], upper=[2]}, order=4}",
                        "let={profile=0.2, w='1e-4 * (x - 0.5) * exp(-80 * (x - 0.5)^2)'}",
                        "boundary={xmin={type='far_field', rho=1.4, u=0.2, p=1}, xmax={type='outflow', p=1}}",
                        "initial={rho='1.4 + w', u='0.2 + w / 1.4', p='1 + w'}", "time={end=3, cfl=0.9}"};
  Overrides damped = sound;
  damped.emplace_back("boundary.xmax.sponge=0.9");
  CHECK(monitor_at_end(kShearFlow, damped) < monitor_at_end(kShearFlow, sound) / 50);
}

TEST_CASE("a sponge leaves a steady flow alone, whatever its condition gives") {
  const Overrides outlet =
      GENERATE(Overrides{}, Overrides{"boundary.xmax={type='transmissive', sponge=0.5}"},
               Overrides{"boundary.xmin.sponge=0.3"},
               Overrides{"boundary.xmax={type='far_field', rho=1, u='profile', p=1, sponge=0.5}"},
               Overrides{"let.profile=[0.3, 0]", "mesh.box.element=simplex"});
  CAPTURE(outlet);
  CHECK(monitor_at_end(kShearFlow, outlet) < 1e-11);
}

TEST_CASE("a sponge lets the given wave enter undamped") {
  const std::string wave = "'sin(3 * t - x)'";
  const Overrides entering{"exact={p=" + wave + ", u=" + wave + "}", "initial={}",
                           "boundary.xmin={type='exact', sponge=0.5}", "boundary.xmax=exact",
                           "monitor.error=maximum(abs(p - sin(3 * t - x)))"};
  CHECK(monitor_at_end(kSoundInRod, entering) < 1e-5);
}

TEST_CASE("the automatic step follows a sponge that is far thinner than an element") {
  const Overrides thin{"boundary.xmax.sponge=0.01", "time.end=0.6", "monitor.most=maximum(abs(p))"};
  CHECK(monitor_at_end(kSoundInRod, thin) < 1);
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
  check_refused(kShearFlow, {"boundary.default.sponge=0.1"}, {"boundary.default.sponge", "open boundary"});
  check_refused(kSoundInRod, {"equation={fields=['p', 'u'], viscous_flux.p='grad(p)'}"},
                {"sponge", "wave speed"});
  check_refused(kSoundInRod, {"boundary.xmax.sponge=0"}, {"boundary.xmax.sponge", "positive"});
  check_refused(kSoundInRod, {"boundary.xmax.sponge=p"}, {"boundary.xmax.sponge", "width"});
  check_refused(kSoundInRod, {"boundary.xmax.type=transmissive"}, {"boundary.xmax.p", "no states"});
  for (const char* wide : {"boundary.xmax.sponge=2", "boundary.xmin.sponge=1.1"})
    CHECK_THROWS_WITH(on_host(kSoundInRod, {wide}).run(), says("cover the whole mesh"));
}

}  // namespace opflow::test
