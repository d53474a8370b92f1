// Follows the tutorial as a reader does. Its figures are compared with the real output, and with theory.
#include "manual.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("the tutorial's case does what its steps say") {
  const Desk desk;
  std::string tube;
  const auto edit = [&](const std::string& name) {
    desk.write("tube.toml", tube = with_tables(tube, block(name)));
  };

  edit("tutorial/1-write-a-case.toml");
  desk.follow("tutorial/2-run-it.console");
  for (const char* file : {"out/solution.pvd", "out/log.sqlite"}) CHECK(std::filesystem::exists(file));
  CHECK(list_checkpoints("out").size() == 2);

  edit("tutorial/3-check-it.toml");
  const auto refined = desk.follow("tutorial/3-check-it.console");
  CHECK(std::log2(error_of("p", refined[0]) / error_of("p", refined[1])) == Approx(5).margin(0.2));

  edit("tutorial/4-add-a-wall.toml");
  edit("tutorial/5-monitor-it.toml");
  const std::string summary = desk.follow("tutorial/5-monitor-it.console")[0];
  CHECK(error_of("p", summary) < 1e-4);
  CHECK(number_after("energy", summary) == Approx(std::sqrt(kPi) / 20).epsilon(1e-5));

  CHECK(number_after(" 0.7 ", desk.follow("tutorial/6-query-the-log.console")[0]) == Approx(2).margin(1e-3));
  CHECK(std::filesystem::exists("microphone.svg"));
  desk.follow("tutorial/7-make-a-mistake.console");
  desk.follow("tutorial/7-make-a-mistake-2.console");
}

// The amount of dye obeys dA/dt = 1 - A until some reaches the outlet.
TEST_CASE("the tutorial's dye gathers in a channel that is a box") {
  const Desk desk;
  const Simulation channel =
      desk.run(block("tutorial/8-use-your-own-mesh-and-equation.toml"),
               {"mesh.box={cells = [15, 5], upper = [3, 1]}",
                "boundary={xmin = {c = 0}, xmax = {}, default = {viscous_flux.c = 0}}", "time.end=0.25"});
  CHECK(channel.measure().monitor.at(0).second == Approx(1 - std::exp(-0.25)).epsilon(2e-3));
  CHECK_THAT(desk.shell("cat out-channel/solution-00001.vtu"), says("Name=\"slope\""));
}

TEST_CASE("the tutorial's dye gathers in the channel that Gmsh makes") {
  const Desk desk;
  if (desk.shell("command -v gmsh || true").empty()) {
    WARN("skipped: there is no gmsh");
    return;
  }
  desk.write("channel.geo", block("tutorial/8-use-your-own-mesh-and-equation.geo"));
  desk.write("channel.toml", block("tutorial/8-use-your-own-mesh-and-equation.toml"));
  const std::string summary = desk.follow("tutorial/8-use-your-own-mesh-and-equation.console").back();
  CHECK(number_after("amount", summary) == Approx(1 - std::exp(-1)).epsilon(2e-3));
}

TEST_CASE("the tutorial's project builds against an installation, and does what its steps say") {
  const Desk desk;
  desk.shell("cmake --install '" OPFLOW_BUILD "' --prefix installed");
  setenv("CMAKE_PREFIX_PATH", (desk.path() / "installed").c_str(), 1);
  setenv("CXX", OPFLOW_CXX, 1);
  setenv("CXXFLAGS", OPFLOW_CXXFLAGS, 1);
  setenv("CMAKE_GENERATOR", OPFLOW_GENERATOR, 1);

  std::string program = block("tutorial/9-the-same-in-c.cpp");
  desk.write("tube.cpp", program);
  desk.write("CMakeLists.txt", block("tutorial/9-the-same-in-c.cmake"));
  const std::string output = desk.follow("tutorial/9-the-same-in-c.console")[0];
  CHECK(number_after("loudest", output) == Approx(2).margin(1e-3));
  CHECK(number_after("error", output) < 1e-4);

  // The tutorial of 0.1 went on to add these lines.
  desk.write("tube.cpp", program.insert(program.rfind('}'), R"cpp(
    const Reduction peak({{"height", "f", "max(a.height, b.height)", "-inf()"},
                          {"place", "at", "where(b.height > a.height, b.place, a.place)", 0}});
    const Expr place = call(peak, {{"f", p}, {"at", x()}})["place"];
    std::cout << "peak at " << state.evaluate(place).value() << '\n';
  )cpp"));
  const std::string peak = desk.shell("rm -r out-cpp && cmake --build build && build/tube");
  check_shown("... peak at 0.5", peak);
  CHECK(number_after("peak at", peak) == Approx(2 - 0.3 - 1.2));
}
