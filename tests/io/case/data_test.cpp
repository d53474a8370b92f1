// Materials and data fields.
#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// A rod of air up to x = 1, and of glass up to x = 3. Its height is 2 x, and its densities are 5 and 7.
std::string rod_mesh(int cells_per_part) {
  const int cells = 2 * cells_per_part;
  std::string nodes, elements, heights, densities;
  for (int i = 0; i <= cells; ++i) {
    const double s = static_cast<double>(i) / cells_per_part, x = s <= 1 ? s : 2 * s - 1;
    const std::string tag = std::to_string(i + 1) + " ", part = i < cells_per_part ? "1 " : "2 ";
    nodes += tag + std::to_string(x) + " 0 0\n";
    heights += tag + std::to_string(2 * x) + "\n";
    if (i == cells) break;
    elements += tag + "1 2 " + part + part + tag + std::to_string(i + 2) + "\n";
    densities += tag + (i < cells_per_part ? "5\n" : "7\n");
  }
  const std::string node_count = std::to_string(cells + 1) + "\n", cell_count = std::to_string(cells) + "\n";
  return "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n"
         "$PhysicalNames\n2\n1 1 \"air\"\n1 2 \"verre trempé\"\n$EndPhysicalNames\n"
         "$Nodes\n" +
         node_count + nodes + "$EndNodes\n$Elements\n" + cell_count + elements + "$EndElements\n" +
         "$NodeData\n1\n\"height\"\n1\n0\n3\n0\n1\n" + node_count + heights + "$EndNodeData\n" +
         "$ElementData\n1\n\"mass density\"\n1\n0\n3\n0\n1\n" + cell_count + densities + "$EndElementData\n";
}

struct Rod : ScratchFolder {
  explicit Rod(const std::string& text, int cells_per_part = 2) {
    write("rod é.msh", rod_mesh(cells_per_part));
    write("case.toml", "mesh = { file = 'rod é.msh', order = 5 }\n" + text);
  }

  Simulation set_up(const Overrides& overrides = {}) const {
    return Simulation(load_case(path() / "case.toml", overrides), Device::find("host"));
  }
};

const std::string kHeated = R"toml(
data.height.file = "rod é.msh"
data.rho = { file = "rod é.msh", name = "mass density" }
equation = { fields = ["u"], rhs.u = "rho" }
exact.u = "height + t * rho"
time = { dt = 0.5, end = 1 }
monitor.total = "integral(u)"
monitor.weighted = "integral(rho * height)"
output.fields.density = "rho"
)toml";

}  // namespace

TEST_CASE("a pulse that meets another region's material splits as the impedances say") {
  // With unit density the impedance is the speed. From 1 into 2, a third of the pressure is reflected.
  const Rod rod(R"toml(
let.glass = "in_region('verre trempé')"
let.c = "where(glass, 2, 1)"
let.impedances = "interior(c) + exterior(c)"
equation.fields = ["p", "u"]
equation.flux = { p = "c^2 * u", u = "p" }
equation.numerical_flux.p = "interior(c)^2 * (2 * avg(c * u) * n + jump(p)) / impedances"
equation.numerical_flux.u = "interior(c) * exterior(c) * (2 * avg(p / c) * n + jump(u)) / impedances"
equation.wave_speed = "c"
boundary.default = { p = 0, u = 0 }
initial = { p = "exp(-((x - 0.5) / 0.1)^2)", u = "exp(-((x - 0.5) / 0.1)^2)" }
time.end = 1
monitor.air = "norm(where(glass, 0, p))"
monitor.glass = "norm(where(glass, p, 0))"
)toml",
                16);
  Simulation simulation = rod.set_up();
  const double incident = simulation.measure().monitor.at(0).second;
  simulation.run();
  CHECK(simulation.measure().monitor.at(0).second == Approx(incident / 3).epsilon(1e-4));
  // Four thirds of the pressure, twice as wide.
  CHECK(simulation.measure().monitor.at(1).second == Approx(incident * 4 / 3 * std::sqrt(2)).epsilon(1e-4));
  CHECK_THROWS_WITH(rod.set_up({"let.glass=in_region('verre')"}),
                    says("let.glass") && says("'verre trempé'"));
}

TEST_CASE("node and element views serve in equations, initial values, monitors and output") {
  const Rod rod(kHeated);
  Simulation simulation = rod.set_up({"output.directory=" + (rod.path() / "out").string()});
  CHECK(simulation.measure().monitor.at(0).second == Approx(9));
  CHECK(simulation.measure().monitor.at(1).second == Approx(5 * 1 + 7 * 8));
  simulation.run();
  CHECK(simulation.measure().monitor.at(0).second == Approx(9 + 5 * 1 + 7 * 2));
  CHECK(simulation.measure().error.at(0).second < 1e-13);
}

TEST_CASE("a checkpoint's field is data at any order, in a case and in C++") {
  const Rod rod(kHeated);
  const auto folder = rod.path() / "out";
  rod.set_up({"output.directory=" + folder.string()}).run();
  const auto file = list_checkpoints(folder).at(2);
  Overrides overrides{"data.height.file=" + file.string(), "data.height.name=u", "mesh.order=2"};
  const Simulation next = rod.set_up(overrides);
  CHECK(next.measure().monitor.at(0).second == Approx(28));

  const Discretization& dg = next.state().discretization();
  const Field u = FileData(dg.mesh(), {.file = file, .name = "u"}).on(dg);
  CHECK(dg.evaluate(integral(input("u")), {{"u", u}}).value() == Approx(28));
  CHECK_THROWS_WITH(FileData(dg.mesh(), {.file = file, .name = "U"}), says("did you mean 'u'?"));
  CHECK_THROWS_WITH(FileData(dg.mesh(), {.file = file, .name = "u", .step = 1}), says("no step to choose"));
  CHECK_THROWS_WITH(FileData(box_mesh({.cells = {4}}), {.file = file, .name = "u"}), says("another mesh"));

  const Discretization other(box_mesh({.cells = {4}}), 2, {.device = dg.device()});
  CHECK_THROWS_WITH(FileData(dg.mesh(), {.file = file, .name = "u"}).on(other), says("another mesh"));

  overrides.push_back("output.directory=" + folder.string());
  CHECK_THROWS_WITH(rod.set_up(overrides).run({.overwrite = true}), says("takes data from this file"));
  CHECK(list_checkpoints(folder).size() == 2);
}

TEST_CASE("a mistake in a data field is refused at its key") {
  const Rod rod(kHeated);
  CHECK_THROWS_WITH(rod.set_up({"data.rho.name=mass densty"}), says("data.rho") && says("'mass density'"));
  CHECK_THROWS_WITH(rod.set_up({"data.rho.file=absent.msh"}), says("data.rho: absent.msh"));
  CHECK_THROWS_WITH(rod.set_up({"data.rho={name = 'a'}"}), says("'data.rho.file' is missing"));
  CHECK_THROWS_WITH(rod.set_up({"data.rho.nmae=a"}), says("did you mean 'name'?"));
  CHECK_THROWS_WITH(rod.set_up({"parameters.rho=1"}), says("data.rho") && says("already a parameter"));
}
