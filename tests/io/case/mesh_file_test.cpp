// The meshes of cases: boxes, and files as Gmsh writes them.
#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

const std::string kAdvection = R"toml(
equation = { fields = ["u"], flux.u = "[1, 1] * u", wave_speed = "abs(n[0] + n[1])" }
monitor.total = "integral(u)"
)toml";

/// Two squares side by side, whose ends have these names. Their other sides have none.
std::string strip_with_ends(const ScratchFolder& folder, const std::string& left, const std::string& right) {
  return "mesh.file=" +
         folder
             .write("strip.msh", "$MeshFormat 2.2 0 8 $EndMeshFormat $PhysicalNames 2\n1 1 \"" + left +
                                     "\"\n1 2 \"" + right + R"("
$EndPhysicalNames
$Nodes 6  1 0 0 0  2 1 0 0  3 2 0 0  4 0 1 0  5 1 1 0  6 2 1 0 $EndNodes
$Elements 4  1 1 1 1 1 4  2 1 1 2 3 6  3 3 0 1 2 5 4  4 3 0 2 3 6 5 $EndElements
)")
             .string();
}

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

TEST_CASE("a box is made of the element that the case names") {
  const auto count = [](const std::string& element) {
    return load(kAdvection,
                {"mesh={order = 1, box.cells = [3, 2, 1]}", "mesh.box.element=" + element, "initial.u=0",
                 "equation.flux.u=[1, 1, 1] * u", "time.end=1", "boundary.default.u=0"})
        .mesh.element_count();
  };
  CHECK(count("hexahedron") == 6);
  CHECK(count("prism") == 12);
  CHECK(count("simplex") == 36);
  check_override("mesh.box.element=quad", {"mesh.box.element", "'quadrilateral'"});
  check_override("mesh.box.element=hexahedron", {"mesh.box.element", "3 axes"});
}

TEST_CASE("mesh.periodic joins two boundaries of a file") {
  const ScratchFolder folder;
  Simulation run = on_host(kAdvection, {strip_with_ends(folder, "left", "right"), "mesh.order=7",
                                        R"(mesh.periodic=[["left", "right"]])", "boundary.default={}",
                                        "exact.u=sin(pi * (x - t))", "time.end=1"});
  run.run();
  // The wave's norm is 1, and half of it has come in from the left.
  CHECK(run.measure().error.at(0).second < 1e-4);
}

TEST_CASE("a mistake in mesh.periodic is named") {
  const ScratchFolder folder;
  const auto check_pairs = [&](const std::string& pairs, const std::vector<std::string>& parts) {
    check_refused(kWave, {strip_with_ends(folder, "left", "right"), "mesh.periodic=" + pairs}, parts);
  };
  check_pairs("true", {"mesh.periodic: expected a list of pairs"});
  check_pairs(R"(["left", "right"])", {"mesh.periodic[0]", R"([["left", "right"]])"});
  check_pairs(R"([["left"]])", {"2 names, not 1"});
  check_pairs(R"([["left", "rihgt"]])", {"strip.msh", "did you mean 'right'"});
  check_override(R"(mesh.periodic=[["xmin", "xmax"]])", {"mesh.periodic", "put it in the box"});
}

TEST_CASE("sides without conditions whose names look periodic suggest mesh.periodic") {
  const ScratchFolder folder;
  const auto run_with = [&](const std::string& left, const std::string& right) {
    on_host(kWave, {strip_with_ends(folder, left, right), "boundary={}"});
  };
  CHECK_THROWS_WITH(run_with("periodic_0_l", "periodic_0_r"),
                    says(R"(mesh.periodic = [["periodic_0_l", "periodic_0_r"]])"));
  CHECK_THROWS_WITH(run_with("Cyclic1", "Cyclic2"), says(R"([["Cyclic1", "Cyclic2"]])"));
  CHECK_THROWS_WITH(run_with("left periodic", "right periodic"), says("mesh.periodic = [["));
  CHECK_THROWS_WITH(run_with("inlet", "outlet"), says("no condition") && !says("mesh.periodic"));
}
