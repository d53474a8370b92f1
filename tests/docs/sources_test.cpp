#include "manual.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("the shot of the manual gives the ground its impulse, and can be sampled") {
  const Desk desk;
  desk.write("stations.csv", "name,x,y\nA,1200,0\n");
  const std::string coarse =
      "[mesh]\nbox = { cells = [10, 5], lower = [0, -2000], upper = [4000, 0] }\norder = 2\n"
      "[time]\ndt = 0.002\nend = 0.1\n[boundary]\ndefault = 'free_surface'\n";
  desk.write("shot.toml", with_tables(block("sources/sources-and-receivers.toml"), coarse));
  const Simulation shot = desk.run(with_tables(block("sources/sources-and-receivers.toml"), coarse));
  // The integral of Ricker's wavelet is (t - delay) exp(-s²).
  const auto impulse = [](double t) {
    return -1e9 * (t - 0.25) * std::exp(-std::pow(kPi * 6 * (t - 0.25), 2));
  };
  CHECK(shot.state().evaluate(integral(2200 * input("v")[1])).value() ==
        Approx(impulse(0.1) - impulse(0)).epsilon(1e-4));
  CHECK(std::filesystem::exists("out/receivers-line.h5"));
  const std::vector<std::string> shown = desk.follow("sources/sampling-a-checkpoint.console");
  CHECK_THAT(shown.at(0), says("x,y,length(v)\n1500,-100,"));
  CHECK_THAT(shown.at(2), says("name,x,y,p\nA,1200,0,"));
}

TEST_CASE("a program fires a shot from a table, and records it") {
  const Desk desk;
  desk.write("wavelet.csv", "t,f\n0,0\n1,1000\n");
  desk.write("stations.csv", "1200,0\n1300,0\n");
  const Discretization dg(box_mesh({.cells = {4, 2}, .lower = {0, -2000}, .upper = {4000, 0}}), 2,
                          {.device = Device::find("host")});
  State state(dg, {{"v", stack({0, 0})}, {"stress", 0 * identity(2)}});
#include "sources/in-c.cpp"
  CHECK(state.evaluate(integral(2200 * input("v")[1])).value() == Approx(500 * 0.1 * 0.1));
  CHECK(pressures.size() == 2);
  CHECK(std::filesystem::exists("line.h5"));
}
