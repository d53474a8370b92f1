// Whole cases, and the kernel cache as several runs see it.
#include <cmath>
#include <list>

#include "program.hpp"

using namespace opflow::test;

namespace {

bool has_opencl() {
  if (Workspace().opflow({"devices", "--json"}).json().at("devices").size() > 1) return true;
  std::puts("skipped: there is no OpenCL device");
  return false;
}

/// The table's row for order 4 on a mesh, in which a vector's error is split by component.
double tabulated_error(const std::string& table, const std::string& elements, const std::string& field) {
  double squares = 0;
  for (const auto& row : read_csv(*shared_path("reference/" + table))) {
    if (row.at("elements") != elements || row.at("order") != "4") continue;
    if (row.contains("x0") && row.at("x0") != "9") continue;
    for (const auto& [column, value] : row)
      if (column.starts_with("error_" + field)) squares += std::pow(std::stod(value), 2);
  }
  return std::sqrt(squares);
}

}  // namespace

TEST_CASE("the textbook cases run unchanged, with one error for all components of a vector") {
  const auto cases = shared_path("cases");
  if (!cases) return;
  const auto [file, csv, field, column] = GENERATE(table<std::string, std::string, std::string, std::string>(
      {{"advection1d.toml", "advection1d.csv", "u", "u"},
       {"maxwell2d.toml", "maxwell2d.csv", "H", "H"},
       {"maxwell3d.toml", "maxwell3d.csv", "E", "E"},
       {"vortex2d.toml", "euler2d.csv", "energy", "E"}}));
  CAPTURE(file);
  const auto run = Workspace().opflow({"run", *cases / file, "--json", "--device", "host"}).json();
  const double expected = tabulated_error(csv, run.at("elements").dump(), column);
  const double tolerance = 1e-11 * std::max(1.0, run.at("norm").at(field).get<double>());
  CHECK(std::abs(run.at("error").at(field).get<double>() - expected) <= tolerance);
}

TEST_CASE("the benchmark cases take one kernel a stage") {
  const auto cases = shared_path("cases");
  if (!cases || !has_opencl()) return;
  const auto [file, field, mean_square] = GENERATE(
      table<std::string, std::string, double>({{"wave3d.toml", "p", 0.5}, {"euler3d.toml", "rho", 1.02}}));
  CAPTURE(file);
  const auto run =
      Workspace()
          .opflow({"run", *cases / file, "--json", "--device", "0", "--set", "mesh.box.cells=[6, 6, 6]"})
          .json();
  CHECK(run.at("kernels_per_step") == 5);
  CHECK(run.at("norm").at(field).get<double>() == Approx(std::sqrt(mean_square)).epsilon(1e-3));
  // A state that had not moved would be off by 0.015 for the wave, and by 0.001 for Euler.
  CHECK(run.at("error").at(field) < 5e-4);
}

TEST_CASE("one case always gives the same kernel source") {
  const auto file = shared_path("cases/vortex2d.toml");
  if (!file || !has_opencl()) return;
  const Workspace here;
  const auto source = [&] { return here.opflow({"explain", *file, "--source", "--device", "0"}).out; };
  const std::string first = source();
  CHECK((first.find("kernel ") != std::string::npos));
  CHECK((source() == first));
}

TEST_CASE("a second run builds no kernel, even with other parameters and another mesh") {
  if (!has_opencl()) return;
  const Workspace here;
  std::vector<std::string> command{"run", "case.toml", "--json", "--device", "0"};
  const auto first = here.opflow(command).json(), second = here.opflow(command).json();
  CHECK(second.at("kernel_builds") == 0);
  CHECK(second.at("error") == first.at("error"));

  command.insert(command.end(), {"--set", "parameters.speed=-0.5", "--set", "mesh.box.cells=[11]"});
  const auto other = here.opflow(command).json();
  CHECK(other.at("kernel_builds") == 0);
  CHECK(other.at("error").at("u") < 1e-5);
}

TEST_CASE("eight processes fill one cold cache together") {
  if (!has_opencl()) return;
  const Workspace here;
  Command command{{"run", "case.toml", "--json", "--device", "0"}};
  // This also warms the driver's own cache, without which the eight would take a minute.
  const auto alone = Process(here.path(), command).wait().json();

  command.environment = {"OPFLOW_CACHE_DIR=" + (here.path() / "cache").string()};
  std::list<Process> processes;
  for (int i = 0; i < 8; ++i) processes.emplace_back(here.path(), command);
  std::vector<Outcome> outcomes;
  outcomes.reserve(processes.size() + 1);
  for (Process& process : processes) outcomes.push_back(process.wait());
  outcomes.push_back(Process(here.path(), command).wait());

  int builds = 0;
  for (const Outcome& outcome : outcomes) {
    CHECK(outcome.json().at("error") == alone.at("error"));
    builds += outcome.json().at("kernel_builds").get<int>();
  }
  CHECK(builds > 0);
  CHECK(outcomes.back().json().at("kernel_builds") == 0);
}
