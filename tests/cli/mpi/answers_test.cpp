// A case gives the serial answer on any number of ranks.
#include "jobs.hpp"
#include "support/npy.hpp"

using namespace opflow::test;
namespace fs = std::filesystem;

namespace {

using Settings = std::vector<std::string>;

Command run_into(const std::string& folder, const std::string& file, const Settings& settings,
                 const char* device = "host") {
  Command command{
      {"run", file, "--device", device, "--json", "--set", "output={directory='" + folder + "'}"}};
  for (const std::string& setting : settings)
    command.arguments.insert(command.arguments.end(), {"--set", setting});
  return command;
}

void check_same_summary(const nlohmann::json& ours, const nlohmann::json& serial) {
  for (const char* key : {"elements", "dofs", "steps", "rhs_evaluations"})
    CHECK(ours.at(key) == serial.at(key));
  CHECK(ours.at("time").get<double>() == Approx(serial.at("time").get<double>()).epsilon(1e-12));
  for (const char* key : {"norm", "error", "monitor"})
    for (const auto& figure : serial.at(key).items()) {
      CAPTURE(key, figure.key());
      CHECK(ours.at(key).at(figure.key()).get<double>() ==
            Approx(figure.value().get<double>()).epsilon(1e-12).margin(1e-12));
    }
}

void check_as_serial(const Workspace& here, const std::string& file, const Settings& settings,
                     const std::vector<int>& counts = {2, 3}) {
  const auto serial = launch(here, 0, run_into("serial", file, settings)).json();
  for (const int ranks : counts) {
    CAPTURE(file, ranks);
    const std::string folder = "on" + std::to_string(ranks);
    const auto run = launch(here, ranks, run_into(folder, file, settings)).json();
    CHECK(run.at("ranks") == ranks);
    check_same_summary(run, serial);
    check_same_state(here.path() / folder, here.path() / "serial");
  }
}

const std::string kSound = R"toml(
mesh = { box = { cells = [3, 2, 2], periodic = [true, false, true] }, order = 2 }
equation = { fields = ["p", "u[3]"], flux = { p = "u", u = "p * identity(3)" }, wave_speed = 1 }
boundary.default.u = "u - 2 * dot(u, n) * n"
initial = { p = "sin(2 * pi * x) * cos(pi * y) + z", u = 0 }
time.steps = 6
monitor = { energy = "norm(p)^2 + norm(u)^2", peak = "maximum(p)", floor = "integral(p^2, 'ymin')" }
)toml";

/// Twelve segments in a row, from x = 0 to 12, with a view of x squared and one of each element's number.
std::string strip_mesh() {
  std::string nodes, elements, squares, numbers;
  for (int i = 0; i <= 12; ++i) {
    const std::string tag = std::to_string(i + 1) + " ";
    nodes += tag + std::to_string(i) + " 0 0\n";
    squares += tag + std::to_string(i * i) + "\n";
    if (i == 12) break;
    elements += tag + "1 2 1 1 " + tag + std::to_string(i + 2) + "\n";
    numbers += tag + std::to_string(i) + (i == 11 ? " 1" : " 0") + " 0\n";
  }
  return "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n13\n" + nodes + "$EndNodes\n$Elements\n12\n" +
         elements + "$EndElements\n$NodeData\n1\n\"square\"\n1\n0\n3\n0\n1\n13\n" + squares +
         "$EndNodeData\n$ElementData\n1\n\"number\"\n1\n0\n3\n0\n3\n12\n" + numbers + "$EndElementData\n";
}

}  // namespace

TEST_CASE("first order, periodic, in 3-D and with the automatic step") {
  if (!has_mpi()) return;
  const Workspace here;
  check_as_serial(here, here.write("sound.toml", kSound), {});
}

TEST_CASE("first order, on a curved mesh from a file, with a probe") {
  if (!has_mpi()) return;
  check_as_serial({}, example("pulse.toml"),
                  {"mesh={file='" + example("plate.msh") + "', order=2}", "boundary={default.p=0}",
                   "parameters.width=0.5", "time.steps=4", "monitor.here=probe(p, [0.1, 0.5])"});
}

TEST_CASE("second order, on a curved mesh from a file") {
  if (!has_mpi()) return;
  check_as_serial({}, example("heat.toml"), {"time={steps=4}", "mesh.order=2"});
}

TEST_CASE("second order, nonlinear and periodic, with the adaptive step") {
  if (!has_mpi()) return;
  check_as_serial(
      {}, example("couette.toml"),
      {"mesh.box.cells=[2, 3]", "mesh.order=2", "time={steps=5, stepper='bs32', tolerance=1e-4, cfl=0.2}"});
}

TEST_CASE("elastic waves in matched layers, with a speed from a grid") {
  if (!has_mpi()) return;
  const Workspace here;
  std::vector<double> speeds(41 * 21);
  for (std::size_t i = 0; i < speeds.size(); ++i) speeds[i] = static_cast<double>(2000 + i * i % 1999);
  here.write("vp.npy", npy_file("<f8", "(21, 41)", bytes_of(speeds)));
  check_as_serial(here, example("layered_shot.toml"),
                  {"data.g={file='" + (here.path() / "vp.npy").string() +
                       "', lower=[0, -2000], upper=[4000, 0], axes=['-y', 'x']}",
                   "model.vp=g", "mesh.box.cells=[8, 4]", "mesh.box.element=simplex", "mesh.order=2",
                   "receivers={}", "initial.v=sin(x / 500 + y / 300)", "time={dt=0.002, steps=3}"},
                  {3});
}

TEST_CASE("a shock with a limiter") {
  if (!has_mpi()) return;
  check_as_serial({}, example("sod.toml"), {"time.steps=20"}, {3});
}

TEST_CASE("a shore, which some ranks do not see") {
  if (!has_mpi()) return;
  const std::string element = GENERATE("quadrilateral", "simplex");
  check_as_serial({}, example("beach.toml"),
                  {"mesh.box.element=" + element, "mesh.box.cells=[6, 2]", "mesh.order=2",
                   "model.bottom=0.1 * (x - 1.4)", "time={steps=3, stepper='ssprk3', dt=0.01}"},
                  {3});
}

TEST_CASE("transmissive sides, which look into the neighbours") {
  if (!has_mpi()) return;
  const Workspace here;
  check_as_serial(here, here.write("sound.toml", kSound), {"boundary.default=transmissive"}, {3});
}

TEST_CASE("distances and sponges, from a boundary that only some ranks have") {
  if (!has_mpi()) return;
  const Workspace here;
  check_as_serial(
      here, here.write("sound.toml", kSound),
      {"boundary.ymin={type='transmissive', sponge=0.3}", "monitor.far=integral(distance('ymax'))"}, {3});
}

TEST_CASE("a steady solve, with its history in the log") {
  if (!has_mpi()) return;
  const Workspace here;
  here.write("rod.toml", R"toml(
mesh = { box = { cells = [3, 3] }, order = 2 }
equation.model = "poisson"
model.source = 2
boundary = { xmin = "dirichlet", xmax = "dirichlet", default = "neumann" }
exact.u = "x * (1 - x)"
steady = { solver = "cg", preconditioner = "block_jacobi", tolerance = 1e-13 }
)toml");
  const auto run = launch(here, 3, run_into("out", "rod.toml", {})).json();
  CHECK(run.at("error").at("u").get<double>() < 1e-12);  // The elements hold the solution.
  const auto history = here.opflow({"log", "out/log.sqlite", "residual", "--json"}).json().at("data");
  CHECK(history.size() == run.at("iterations").get<std::size_t>() + 1);
  CHECK(history.back().at(1) == run.at("residual"));
  CHECK_THAT(contents(here.path() / "out/solution.pvd"), says(".pvtu"));
}

TEST_CASE(
    "a strip on 3 ranks, the middle one without boundary faces, takes data from views and checkpoints") {
  if (!has_mpi()) return;
  const Workspace here;
  here.write("strip.msh", strip_mesh());
  here.write("strip.toml", R"toml(
mesh = { file = "strip.msh", order = 2 }
data = { square.file = "strip.msh", number.file = "strip.msh" }
equation = { fields = ["u"], flux.u = "u", wave_speed = 1 }
boundary.default.u = "t"
initial.u = "square + number[0]"
time.steps = 5
monitor = { moment = "integral(x * number[0])", second = "integral(number[1])", area = "integral(square)" }
)toml");
  check_as_serial(here, "strip.toml", {}, {3});

  const auto run = launch(here, 3,
                          run_into("data", "strip.toml",
                                   {"data.old={file='serial/checkpoint-00000000.h5', name='u'}",
                                    "mesh.order=3", "monitor.gap=norm(old - square - number[0])"}))
                       .json();
  const auto& monitor = run.at("monitor");
  CHECK(monitor.at("moment").get<double>() == Approx(539));  // The sum of i (i + 1/2) for i < 12.
  CHECK(monitor.at("second").get<double>() == Approx(1));    // One rank alone has a second component.
  CHECK(monitor.at("area").get<double>() == Approx(578));    // The trapezoidal rule: 12^3 / 3 + 12 / 6.
  CHECK(monitor.at("gap").get<double>() < 1e-12);
}

TEST_CASE("8 ranks share one cold kernel cache") {
  if (!has_mpi()) return;
  const Workspace here;
  if (here.opflow({"devices", "--device", "cpu"}).status != 0)
    return (void)std::puts("skipped: there is no OpenCL CPU");
  const Settings settings{"mesh.order=1", "mesh.box.cells=[16]", "time={steps=3, dt=0.01, stepper='ab1'}",
                          "monitor={}"};
  const auto on_cpu = [&](const char* folder, int ranks) {
    Command command = run_into(folder, "case.toml", settings, "cpu");
    command.environment = {"OPFLOW_CACHE_DIR=" + (here.path() / "cache").string(),
                           "POCL_CACHE_DIR=" + (here.path() / "driver").string()};
    const Outcome outcome = launch(here, ranks, command);
    CHECK_THAT(outcome.err, !says("warning"));
    return outcome.json();
  };
  const auto cold = on_cpu("cold", 8);
  CHECK(cold.at("kernel_builds") > 0);
  CHECK(on_cpu("warm", 2).at("kernel_builds") == 0);
  for (const fs::path& file : fs::recursive_directory_iterator(here.path() / "cache"))
    CHECK(file.extension() != ".part");
  check_same_summary(cold, launch(here, 0, run_into("serial", "case.toml", settings)).json());
  check_same_state(here.path() / "cold", here.path() / "serial");
}
