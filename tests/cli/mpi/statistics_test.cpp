// Complex fields, averages and output on boundaries, on several ranks.
#include "jobs.hpp"

using namespace opflow::test;

TEST_CASE("a complex field and its averages go on from three ranks to two") {
  if (!has_mpi()) return;
  const Workspace here;
  const auto leg = [&](int ranks, const std::string& folder, int steps, const char* option) {
    Command command{{"run", example("schrodinger.toml"), "--json", "--device", "host", option}};
    for (const std::string& key : std::vector<std::string>{
             "time={dt=0.001, steps=" + std::to_string(steps) + "}", "output.directory=" + folder,
             "average={start=0.0015, fields={psi='psi', total='integral(psi)'}}",
             "monitor={overlap='[integral(psi * conj(mean_psi)), 1]'}",
             "output.surface.xmax=['mean_psi * n']"})
      command.arguments.insert(command.arguments.end(), {"--set", key});
    return launch(here, ranks, command).json().at("monitor");
  };
  const auto whole = leg(0, "whole", 8, "--overwrite");
  leg(3, "out", 4, "--overwrite");
  const auto continued = leg(2, "out", 8, "--restart");
  CHECK(whole.at("overlap").at(0).at(0) == Approx(1).margin(1e-3));
  CHECK(whole.at("overlap").at(1) == nlohmann::json{1.0, 0.0});
  for (const int part : {0, 1}) {
    CHECK(continued.at("overlap").at(0).at(part) ==
          Approx(whole.at("overlap")[0][part].get<double>()).epsilon(1e-12));
    CHECK(continued.at("mean_total").at(part) ==
          Approx(whole.at("mean_total")[part].get<double>()).epsilon(1e-12));
  }
  // Only one rank has that end of the mesh.
  const std::string index = contents(here.path() / "out/surface-xmax/solution-00001.pvtu");
  CHECK(occurrences(index, "<Piece") == 1);
  CHECK_THAT(index, says("imag(mean_psi * n)"));
}

TEST_CASE("three ranks find the same scattered wave as one") {
  if (!has_mpi()) return;
  const Workspace here;
  const Command command{{"run", example("scattering.toml"), "--json", "--device", "host", "--overwrite",
                         "--set", "mesh.order=2"}};
  const auto alone = launch(here, 0, command).json().at("monitor"),
             shared = launch(here, 3, command).json().at("monitor");
  for (const int part : {0, 1})
    CHECK(shared.at("behind").at(part) == Approx(alone.at("behind")[part].get<double>()).margin(1e-9));
}
