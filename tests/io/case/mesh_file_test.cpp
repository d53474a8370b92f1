// Runs on meshes as Gmsh writes them.
#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

const std::string kAdvection = R"toml(
equation = { fields = ["u"], flux.u = "[1, 1] * u", wave_speed = "abs(n[0] + n[1])" }
monitor.total = "integral(u)"
)toml";

}  // namespace

TEST_CASE("a doubly periodic file needs no conditions, and one period returns the start") {
  const auto [name, order, tolerance] =
      GENERATE(table<std::string, int, double>({{"square_periodic_xy_22", 4, 2e-3},
                                                {"square_periodic_xy_41", 4, 2e-3},
                                                {"square_periodic_coarse_41", 8, 2e-3}}));
  const auto file = shared_path("meshes/made/" + name + ".msh");
  if (!file) return;
  CAPTURE(name);
  // The wave's norm is 0.5, and the tolerance is for the discretization's error.
  Simulation run = on_host(kAdvection, {"mesh.file=" + file->string(), "mesh.order=" + std::to_string(order),
                                        "exact.u=1 + sin(2 * pi * x) * cos(2 * pi * y)", "time.end=1"});
  const double total = run.measure().monitor.at(0).second;
  run.run();
  CHECK(run.measure().error.at(0).second < tolerance);
  CHECK(run.measure().monitor.at(0).second == Approx(total).epsilon(1e-13));
}

TEST_CASE("the default condition does not land on a named curve inside the domain") {
  const auto file = shared_path("meshes/made/two_materials_41.msh");
  if (!file) return;
  // 3 flows in through each unit of the rim, which is 4 long. The curve would add to that.
  Simulation run =
      on_host(kAdvection, {"mesh.file=" + file->string(), "mesh.order=1", "initial.u=0",
                           "boundary.default.numerical_flux.u=-3", "time={dt = 0.005, end = 0.01}"});
  run.run();
  CHECK(run.measure().monitor.at(0).second == Approx(0.12).epsilon(1e-12));
}
