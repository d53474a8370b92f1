// The files of several ranks, and restarts on another number of them.
#include <fstream>
#include <set>
#include <sstream>

#include "jobs.hpp"
#include "support/python.hpp"

using namespace opflow::test;
namespace fs = std::filesystem;

namespace {

std::vector<double> logged(const Workspace& here, const std::string& expression) {
  const Outcome outcome = here.opflow({"log", "out/log.sqlite", expression, "--json"});
  CHECK(outcome.err.empty());
  std::vector<double> values;
  for (const auto answer = outcome.json(); const auto& row : answer.at("data")) values.push_back(row.at(1));
  return values;
}

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const fs::path& file : fs::recursive_directory_iterator(folder))
    names.insert(file.lexically_relative(folder));
  return names;
}

void succeed(const Workspace& here, int ranks, const Command& command) {
  const Outcome outcome = launch(here, ranks, command);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
}

/// A square of 2 n² triangles. The other numbering runs backwards, and starts each at another corner.
std::string square_mesh(int n, bool renumbered) {
  std::ostringstream text;
  text << "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n" << (n + 1) * (n + 1) << '\n';
  for (int i = 0; i < (n + 1) * (n + 1); ++i)
    text << i + 1 << ' ' << i % (n + 1) << ' ' << i / (n + 1) << " 0\n";
  text << "$EndNodes\n$Elements\n" << 2 * n * n << '\n';
  for (int row = 0; row < 2 * n * n; ++row) {
    const int e = renumbered ? 2 * n * n - 1 - row : row, first = e / 2 / n * (n + 1) + e / 2 % n + 1;
    const std::array corners{first, first + (e % 2 == 0 ? 1 : n + 2), first + (e % 2 == 0 ? n + 2 : n + 1)};
    text << row + 1 << " 2 0";
    for (int k = 0; k < 3; ++k) text << ' ' << corners[(k + (renumbered ? e : 0)) % 3];
    text << '\n';
  }
  return text.str() + "$EndElements\n";
}

}  // namespace

TEST_CASE("a run that changes its ranks at each restart ends as an unbroken one, with one log") {
  if (!has_mpi()) return;
  const Workspace here;
  const auto leg = [](const char* folder, int steps, const char* option) {
    return recorded_run(folder, steps, {option, "--set", "time.stepper=ab3", "--set", "time.dt=0.0005"});
  };
  succeed(here, 0, leg("whole", 80, "--overwrite"));
  succeed(here, 2, leg("out", 20, "--overwrite"));
  succeed(here, 3, leg("out", 40, "--restart"));
  succeed(here, 0, leg("out", 60, "--restart"));
  succeed(here, 2, leg("out", 80, "--restart"));
  check_close_results(here.path() / "out", here.path() / "whole");

  // Each rank adds 1 at each step that it has logged.
  std::vector<double> expected;
  for (const int ranks : {2, 3, 1, 2}) expected.insert(expected.end(), 20, ranks);
  CHECK(logged(here, "dt.sum / dt") == expected);
  CHECK(logged(here, "ranks") == std::vector<double>{2, 3, 1, 2});
  CHECK(std::ranges::is_sorted(logged(here, "t_wall.loc")));

  // Going back drops the later rows of every file, also of ranks that are gone.
  succeed(here, 0, leg("out", 80, "--restart=out/checkpoint-00000020.h5"));
  check_close_results(here.path() / "out", here.path() / "whole");
  std::fill(expected.begin() + 20, expected.end(), 1);
  CHECK(logged(here, "dt.sum / dt") == expected);
  CHECK(Results(here.path() / "out/superseded-1").times.size() == 5);
}

TEST_CASE("a checkpoint has the same bytes on any number of ranks") {
  if (!has_mpi()) return;
  const Workspace here;
  const auto write = [&](const std::string& folder, int ranks) {
    succeed(here, ranks,
            {{"run", example("maxwell.toml"), "--device", "host", "--set", "time.steps=0", "--set",
              "mesh.order=1", "--set", "mesh.precision=float32", "--set",
              "output={directory='" + folder + "'}"}});
    return contents(here.path() / folder / "checkpoint-00000000.h5");
  };
  CHECK((write("serial", 0) == write("parallel", 3)));
}

TEST_CASE("a mixture with data from a view restarts on other ranks, of which some lack shapes") {
  if (!has_mpi()) return;
  const Workspace here;
  fs::copy(OPFLOW_MESH_SEEDS "/solids_scheme_41.msh", here.path() / "solids.msh");
  here.write("case.toml", R"toml(
mesh = { file = "solids.msh", order = 2 }
data.v.file = "solids.msh"
equation = { fields = ["u"], rhs.u = "v - u" }
initial.u = "0"
exact.u = "(x^2 + 2 * y + 3 * x * z + y^2) * (1 - exp(-t))"
time = { stepper = "ab3", dt = 0.01 }
)toml");
  const auto run = [&](int ranks, const std::string& folder, int steps, const char* option) {
    return launch(here, ranks,
                  {{"run", "case.toml", "--device", "host", "--json", option, "--set",
                    "time.steps=" + std::to_string(steps), "--set", "output.directory=" + folder}})
        .json();
  };
  const auto whole = run(0, "whole", 12, "--overwrite");
  CHECK(whole.at("dofs") == 10 + 27 + 18 + 14);
  CHECK(whole.at("error").at("u").get<double>() < 1e-5);
  run(3, "out", 4, "--overwrite");
  run(0, "out", 8, "--restart");
  run(2, "out", 12, "--restart");
  // A restart that dropped the earlier rates would start anew with another method.
  CHECK((contents(here.path() / "out/checkpoint-00000012.h5") ==
         contents(here.path() / "whole/checkpoint-00000012.h5")));
}

TEST_CASE("ranks restart on a mesh that is numbered anew, and refuse another mesh or a damaged row") {
  if (!has_mpi()) return;
  const Workspace here;
  here.write("first.msh", square_mesh(5, false));
  here.write("second.msh", square_mesh(5, true));
  here.write("case.toml", R"toml(
mesh = { file = "first.msh", order = 2 }
equation.fields = ["u[2]"]
exact.u = ["x^2 - 3 * y", "x * y + 1"]
time = { dt = 1, steps = 1 }
)toml");
  succeed(here, 0, {{"run", "case.toml", "--device", "host", "--set", "output.directory=out"}});
  const auto restart = [&](const std::string& mesh) {
    return launch(here, 3,
                  {{"run", "case.toml", "--device", "host", "--json", "--restart=out", "--set", mesh}});
  };
  const auto run = restart("mesh={file='second.msh', order=3}").json();
  CHECK(run.at("first_step") == 1);
  CHECK(run.at("error").at("u").get<double>() < 1e-12);
  check_fails(restart("mesh.box={cells=[5, 5], upper=[5, 5.5]}"), 2, "the checkpoint is of another mesh");

  std::string bytes = contents(here.path() / "out/checkpoint-00000001.h5");
  const std::vector<double> values = saved_values(here.path() / "out/checkpoint-00000001.h5");
  const auto last_row = std::span(values).last(12);
  bytes.at(bytes.rfind({reinterpret_cast<const char*>(last_row.data()), last_row.size_bytes()})) ^= 1;
  here.write("out/checkpoint-00000001.h5", bytes);
  check_fails(restart("mesh.order=2"), 2, "error: out/checkpoint-00000001.h5: the checkpoint is damaged");
}

TEST_CASE("4 elements on 6 ranks give the serial norms, output and restart") {
  if (!has_mpi()) return;
  const Workspace here;
  const auto run = [](const char* folder, int steps, const char* option) {
    return recorded_run(folder, steps, {option, "--json", "--set", "mesh.box.cells=[4]"});
  };
  const auto serial = launch(here, 0, run("whole", 20, "--overwrite")).json();
  succeed(here, 6, run("out", 10, "--overwrite"));
  const auto parallel = launch(here, 6, run("out", 20, "--restart")).json();
  const std::vector<int> parts = parallel.at("elements_by_rank");
  CHECK(std::ranges::count(parts, 0) >= 2);
  CHECK(parallel.at("norm").at("u").get<double>() ==
        Approx(serial.at("norm").at("u").get<double>()).epsilon(1e-12));
  check_close_results(here.path() / "out", here.path() / "whole");
}

TEST_CASE("VTK reads the pieces as one grid, whether or not every rank has one") {
  if (!has_mpi() || !has_python()) return;
  const auto [cells, elements] = GENERATE(table<std::string, int>({{"[3, 2]", 12}, {"[1, 1]", 2}}));
  const Workspace here;
  here.write("case.toml", "mesh = { order = 2, box.cells = " + cells + R"toml( }
equation.fields = ["v[2]"]
initial.v = ["x * y", "x - y"]
time = { dt = 1, steps = 0 }
output = { directory = "out", fields = { "a<b" = "v[0] + 1", size = "element_volume()", total = "integral(v[0])" } }
)toml");
  succeed(here, 3, {{"run", "case.toml", "--device", "host"}});
  std::istringstream lines(run_python("io/vtk/sample.py", {here.path() / "out/solution-00000.pvtu"}));
  std::map<std::string, int> counts;
  std::set<std::pair<double, double>> positions;
  double x = 0, y = 0;
  for (std::string line, name; std::getline(lines, line); ++counts[name]) {
    std::array<double, 2> got{};
    std::istringstream(line.substr(2)) >> name >> got[0] >> got[1];
    if (name == "position") std::tie(x, y) = *positions.emplace(got[0], got[1]).first;
    const std::map<std::string, std::array<double, 2>> expected{{"position", {x, y}},
                                                                {"v", {x * y, x - y}},
                                                                {"a<b", {x * y + 1}},
                                                                {"size", {1.0 / elements}},
                                                                {"total", {0.25}}};
    for (const int i : {0, 1}) CHECK(got[i] == Approx(expected.at(name)[i]).margin(1e-12));
  }
  CHECK(std::ssize(positions) == elements);
  for (const char* name : {"v", "a<b", "size", "total"}) CHECK(counts[name] == elements);
}

TEST_CASE("earlier output of any number of ranks is refused or removed, and other files stay") {
  if (!has_mpi()) return;
  const Workspace here;
  const auto run = [](const std::vector<std::string>& options) {
    Command command = recorded_run("out", 20, options);
    command.arguments.insert(command.arguments.end(),
                             {"--set", "output.every=1", "--set", "output.keep_checkpoints=1"});
    return command;
  };
  succeed(here, 3, run({}));
  here.write("out/solution-00001/notes.txt", "mine");
  here.write("out/log-rank1.sqlite.bak", "mine");
  check_fails(launch(here, 2, run({})), 2, "error: out: the folder holds an earlier run's output");
  succeed(here, 0, run({"--overwrite"}));
  CHECK(names_in(here.path() / "out") ==
        std::set<std::string>{"checkpoint-00000020.h5", "log-rank1.sqlite.bak", "log.sqlite",
                              "solution-00000.vtu", "solution-00001", "solution-00001.vtu",
                              "solution-00001/notes.txt", "solution.pvd"});
}

TEST_CASE("a C++ program that passes a communicator writes the same files, and continues on other ranks") {
  if (!has_mpi()) return;
  const Workspace here;
  const auto run = [&](int ranks, const char* folder, const char* end) {
    const Outcome outcome = launch(here, ranks,
                                   {.arguments = {folder, end},
                                    .environment = {"OPFLOW_DEVICE=host"},
                                    .program = OPFLOW_PARALLEL_EXAMPLE});
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    CHECK(occurrences(outcome.out, "error") == 1);
  };
  run(0, "whole", "0.2");
  run(3, "out", "0.1");
  run(2, "out", "0.2");
  check_same_state(here.path() / "out", here.path() / "whole");
  CHECK(occurrences(contents(here.path() / "out/solution.pvd"), ".pvtu") == 3);
  CHECK(logged(here, "ranks") == std::vector<double>{3, 2});
  for (const double energy : logged(here, "energy"))
    CHECK(energy == Approx(0.125));  // Half the mode's mean square.
}
