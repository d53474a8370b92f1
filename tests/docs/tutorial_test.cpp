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
  desk.follow("tutorial/8-see-what-it-does.console");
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

  desk.write("tube.cpp", program.insert(program.rfind('}'), block("tutorial/10-go-beyond-the-language.cpp")));
  CHECK(number_after("peak at", desk.follow("tutorial/10-go-beyond-the-language.console")[0]) ==
        Approx(2 - 0.3 - 1.2));
}
