#include <cmath>

#include "program.hpp"

using namespace opflow::test;

namespace {

const std::vector<std::string> kOnHost{"OPFLOW_DEVICE=host"};

void check_fails(const Outcome& outcome, int status, const std::string& cause) {
  CHECK(outcome.status == status);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, says(cause) && says("hint: "));
}

}  // namespace

TEST_CASE("run --json reports sizes, times and figures, and writes no file") {
  const Workspace here;
  const Outcome outcome = here.opflow({"run", "--set", "time.steps=40", "case.toml", "--json"}, kOnHost);
  const auto run = outcome.json();
  CHECK(outcome.err.empty());
  CHECK(run.at("elements") == 8);
  CHECK(run.at("order") == 5);
  CHECK(run.at("dofs") == 8 * 6);
  CHECK(run.at("steps") == 40);
  CHECK(run.at("time") == 40 * 0.002);
  CHECK(run.at("rhs_evaluations") == 5 * 40);
  CHECK(run.at("kernels_per_step") >= 5);
  CHECK(run.at("peak_device_bytes") >= 8 * 6 * sizeof(double));
  for (const char* phase : {"setup", "compile", "stepping"}) CHECK(run.at("seconds").at(phase) >= 0);
  const double seconds = run.at("seconds").at("stepping");
  CHECK(run.at("gdofs_per_second").get<double>() == Approx(48 * 200 / seconds / 1e9));
  // The mean square of 2 + sin is 4.5.
  CHECK(run.at("norm").at("u").get<double>() == Approx(std::sqrt(4.5)).epsilon(1e-6));
  CHECK(run.at("error").at("u") < 1e-5);
  CHECK(run.at("monitor").at("mass").get<double>() == Approx(2).epsilon(1e-13));
  CHECK(std::distance(std::filesystem::directory_iterator(here.path()), {}) == 1);
}

TEST_CASE("JSON numbers round-trip, and names stay text") {
  const auto run =
      Workspace()
          .opflow({"run", "case.toml", "--json", "--set", "time.end=0", "--set", "monitor.é=1/3"}, kOnHost)
          .json();
  CHECK(run.at("monitor").at("é") == 1.0 / 3);
  CHECK(run.at("steps") == 0);
  CHECK(run.at("gdofs_per_second") == 0);
}

TEST_CASE("run prints a summary, and a progress bar only on a terminal") {
  const Workspace here;
  const bool terminal = GENERATE(false, true);
  const Outcome outcome = Process(here.path(), {{"run", "case.toml"}, kOnHost, terminal}).wait();
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out, says("t = 0.1 in 50 steps") && says("48 unknowns") && says("2.0000000000e+00"));
  CHECK(outcome.err.empty() != terminal);
  if (terminal) CHECK_THAT(outcome.err, says("0%  step 0"));
}

TEST_CASE("watches take the place of the progress bar, and need no output folder") {
  const Workspace here;
  const Outcome outcome =
      Process(here.path(), {{"run", "--watch", "3 * mass", "case.toml"}, kOnHost, true}).wait();
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, says("mass") && says("6") && !says("%"));
  CHECK(std::distance(std::filesystem::directory_iterator(here.path()), {}) == 1);
}

TEST_CASE("output goes under the working directory, and a second run needs --overwrite") {
  const Workspace here, elsewhere;
  std::vector<std::string> command{"run", elsewhere.path() / "case.toml", "--set",
                                   "output.directory=out/a b"};
  CHECK(here.opflow(command, kOnHost).status == 0);
  CHECK(exists(here.path() / "out/a b/solution.pvd"));
  check_fails(here.opflow(command, kOnHost), 2, "--overwrite");
  command.emplace_back("--overwrite");
  CHECK(here.opflow(command, kOnHost).status == 0);
}

TEST_CASE("an override that nothing uses gets a warning") {
  const Outcome outcome = Workspace().opflow({"run", "case.toml", "--set", "parameters.sped=2"}, kOnHost);
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, says("--set parameters.sped") && says("did you mean 'speed'?"));
}

TEST_CASE("output that has no directory to go to gets a warning") {
  const Outcome outcome = Workspace().opflow({"run", "case.toml", "--set", "output.every=0.05"}, kOnHost);
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, says("--set output.every") && says("output.directory"));
}

TEST_CASE("a condition on a periodic side is refused") {
  std::vector<std::string> command{"run", "case.toml", "--set", "boundary={xmin = {}, default = {}}"};
  const Outcome outcome = Workspace().opflow(command, kOnHost);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, says("boundary.xmin") && says("periodic"));
  command.insert(command.end(), {"--set", "mesh.box.periodic=false"});
  CHECK(Workspace().opflow(command, kOnHost).err.empty());
}

TEST_CASE("wrong input gives status 2") {
  const Workspace here;
  check_fails(here.opflow({}), 2, "run, gradient, explain, mesh, log, sample and devices");
  check_fails(here.opflow({"walk"}), 2, "walk");
  check_fails(here.opflow({"run"}), 2, "CASE");
  check_fails(here.opflow({"run", "case.toml", "--fast"}), 2, "--fast");
  check_fails(here.opflow({"case.toml"}), 2, "'opflow run case.toml'");
  check_fails(here.opflow({"run", "case.toml", "--overwirte"}), 2, "did you mean 'overwrite'?");
  check_fails(here.opflow({"--overwrite", "run", "case.toml"}), 2, "before a command");
  check_fails(here.opflow({"run", "case.toml", "--restart", "out"}), 2, "--restart=FILE");
  check_fails(here.opflow({"run", "--restart", "out", "case.toml"}), 2, "--restart=FILE");
  check_fails(here.opflow({"run", "case.toml", "--set", "let.a=1", "+", "x"}), 2, "quotes");
  check_fails(here.opflow({"run", "absent.toml", "--json"}), 2, "absent.toml");
  check_fails(here.opflow({"run", "case.toml", "--device", "abacus"}), 2, "abacus");
  check_fails(here.opflow({"run", "case.toml", "--device", " "}), 2, "blank");
  check_fails(here.opflow({"--device", "host", "run", "case.toml", "--device", "host"}), 2, "twice");
  for (const char* empty : {"--overwrite=", "--restart="})
    check_fails(here.opflow({"run", "case.toml", empty}), 2, "nothing follows");
  check_fails(here.opflow({"run", "case.toml", "--set", "mesh.ordr=2"}), 2, "did you mean 'order'?");
  check_fails(here.opflow({"explain", "case.toml", "--dot", "--source"}), 2, "--dot");
  check_fails(here.opflow({"explain", "case.toml", "--source"}, kOnHost), 2, "--device");
  check_fails(here.opflow({"mesh", "case.toml"}), 2, "case.toml: this is a case");
}

TEST_CASE("a run that stops being finite gives status 1, with step, time and field") {
  const Outcome outcome =
      Workspace().opflow({"run", "case.toml", "--json", "--set", "equation.rhs.u=sqrt(0.005 - t)"}, kOnHost);
  check_fails(outcome, 1, "'u'");
  CHECK_THAT(outcome.err, says("step 3") && says("0.006"));
  check_fails(
      Workspace().opflow({"run", "case.toml", "--set", "initial.u=log(x)", "--set", "time.steps=0"}, kOnHost),
      1, "step 0");
}

TEST_CASE("--help and --version succeed") {
  const Workspace here;
  const Outcome help = here.opflow({"run", "--help"}), version = here.opflow({"--version"});
  CHECK(help.status == 0);
  CHECK_THAT(help.out, says("--overwrite"));
  CHECK(version.status == 0);
  CHECK(version.out == "opflow " OPFLOW_VERSION "\n");
}

TEST_CASE("explain shows the program and writes no output") {
  const Workspace here;
  const Outcome overview = here.opflow({"explain", "case.toml", "--set", "output.directory=out", "--set",
                                        "equation.rhs.u=keep(-u, \"damping\", 7)"},
                                       kOnHost);
  CHECK(overview.status == 0);
  CHECK_THAT(overview.out, says("float64") && says("damping") && says("Schedule") && says("peak memory"));
  CHECK_FALSE(exists(here.path() / "out"));
  CHECK(here.opflow({"explain", "case.toml", "--dot"}, kOnHost).out.starts_with("digraph"));
  CHECK(here.opflow({"explain", "case.toml", "--json"}, kOnHost).json().at("kernels_per_step") >= 5);
}

TEST_CASE("mesh describes a file") {
  const auto file = shared_path("meshes/made/square_periodic_xy_41.msh");
  if (!file) return;
  const auto mesh = Workspace().opflow({"mesh", *file, "--json"}).json();
  CHECK(mesh.at("dimension") == 2);
  CHECK(mesh.at("elements") == 44);
  CHECK(mesh.at("measure").get<double>() == Approx(1));
  CHECK(mesh.at("boundaries") == nlohmann::json{{"bottom", 4}, {"left", 4}, {"right", 4}, {"top", 4}});
  CHECK(mesh.at("periodic_pairs") == 8);
  CHECK(mesh.at("elements_by_shape") == nlohmann::json{{"triangle", 44}});
  CHECK_THAT(Workspace().opflow({"mesh", *file}).out, says("left: 4 faces") && says("8 pairs"));
}

TEST_CASE("a named point inside a rod is listed, and takes a condition on both sides") {
  const Workspace here;
  here.write("rod.msh", R"($MeshFormat 2.2 0 8 $EndMeshFormat
$Nodes 3  1 0 0 0  2 1 0 0  3 3 0 0 $EndNodes
$Elements 3  1 15 2 7 1 2  2 1 2 1 1 1 2  3 1 2 1 1 2 3 $EndElements
)");
  CHECK(here.opflow({"mesh", "rod.msh", "--json"}).json().at("interfaces") == nlohmann::json{{"#7", 1}});
  CHECK_THAT(here.opflow({"mesh", "rod.msh"}).out, says("interfaces") && says("#7: 1 face"));
  here.write("rod.toml", R"toml(
mesh = { file = "rod.msh", order = 2 }
equation.model = "poisson"
boundary = { "#7" = { type = "dirichlet", u = 1 }, default = { type = "dirichlet", u = 0 } }
steady = {}
monitor = { heat = "integral(dot(grad(u), n), '#7:both')", level = "integral(u, '#7')" }
)toml");
  // A tent of height 1, with the slopes 1 and -1/2.
  const auto monitors = here.opflow({"run", "rod.toml", "--json"}, kOnHost).json().at("monitor");
  CHECK(monitors.at("heat").get<double>() == Approx(1.5));
  CHECK(monitors.at("level").get<double>() == Approx(1));
}

TEST_CASE("mesh counts the elements of each shape, also in a compressed file") {
  const std::string solids = OPFLOW_MESH_SEEDS "/solids_22.msh.gz";
  const auto mesh = Workspace().opflow({"mesh", solids, "--json"}).json();
  CHECK(mesh.at("elements") == 4);
  CHECK(mesh.at("elements_by_shape") ==
        nlohmann::json{{"tetrahedron", 1}, {"hexahedron", 1}, {"prism", 1}, {"pyramid", 1}});
  CHECK_THAT(Workspace().opflow({"mesh", solids}).out, says("pyramids    1\n") && !says("unnamed"));
  CHECK_THAT(Workspace().opflow({"mesh", OPFLOW_MESH_SEEDS "/polygons_41.msh.xz"}).out,
             says("triangles      1\nquadrilaterals 1\n") && says("unnamed        3 boundary faces"));
}

TEST_CASE("mesh tells how a file is curved") {
  const std::string file = OPFLOW_EXAMPLE_CASES "/plate.msh";
  CHECK(Workspace().opflow({"mesh", file, "--json"}).json().at("geometric_order") == 3);
  CHECK_THAT(Workspace().opflow({"mesh", file}).out, says("at order 3"));
}

TEST_CASE("devices marks the default, which --device sets before OPFLOW_DEVICE") {
  const Workspace here;
  const auto best = here.opflow({"devices", "--json", "--device", "0"}, {"OPFLOW_DEVICE=abacus"}).json();
  CHECK(best.at("devices").front().at("default") == true);

  const auto devices = here.opflow({"--json", "devices"}, kOnHost).json().at("devices");
  for (const auto& device : devices) CHECK(device.at("default") == (device.at("kind") == "host"));
  CHECK(here.opflow({"run", "case.toml", "--json"}, kOnHost).json().at("device") ==
        devices.back().at("name"));
  CHECK_THAT(here.opflow({"devices"}).out, says("host") && says("(default)"));
}

TEST_CASE("without an OpenCL platform a run says so, and takes the host") {
  const ScratchFolder no_drivers;
  const Outcome outcome = Workspace().opflow(
      {"run", "case.toml", "--json"},
      {"OPFLOW_DEVICE=", "OCL_ICD_FILENAMES=", "OCL_ICD_VENDORS=" + no_drivers.path().string()});
  CHECK_THAT(outcome.err, says("no OpenCL device") && says("host"));
  CHECK(outcome.json().at("device") == "host");
  CHECK(outcome.json().at("error").at("u") < 1e-5);
}

TEST_CASE("the demo's mesh resolves its pulse, which keeps its energy until it reaches the rim") {
  const std::string demo = OPFLOW_EXAMPLE_CASES "/pulse.toml";
  const auto run = Workspace().opflow({"run", demo, "--json", "--set", "time.steps=10"}, kOnHost).json();
  // Half the integral of exp(-2 r^2 / w^2) over the plane is pi w^2 / 4.
  CHECK(run.at("monitor").at("energy").get<double>() == Approx(M_PI * 0.06 * 0.06 / 4).epsilon(0.005));
}
