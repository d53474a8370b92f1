#include "program.hpp"

using namespace opflow::test;

TEST_CASE("run --profile accounts for every stage, and keeps an earlier trace") {
  const Workspace here;
  const std::vector<std::string> command{"run",      "case.toml", "--set",    "time.steps=7",
                                         "--device", "host",      "--profile"};
  CHECK_THAT(here.opflow(command).out, says("GB/s  GFLOP/s") && says("compile") && says("Open trace.json"));

  std::vector<std::string> as_json = command;
  as_json.emplace_back("--json");
  const auto run = here.opflow(as_json).json();
  const auto& profile = run.at("profile");
  int of_the_step = 0;
  for (const auto& instruction : profile.at("instructions"))
    of_the_step += instruction.at("launches") == 7 ? 1 : 0;
  CHECK(run.at("kernels_per_step") == of_the_step);
  CHECK(profile.at("trace") == "trace-2.json");
  CHECK(nlohmann::json::parse(contents(here.path() / "trace-2.json")).at("traceEvents").size() >
        7U * of_the_step);
}

TEST_CASE("a box whose fields fit on no device is refused before it is built") {
  const Workspace here;
  // The mesh alone is within the limits, and would take minutes.
  const Outcome outcome = here.opflow({"run", "case.toml", "--set", "mesh.box={cells=[400,400,400]}", "--set",
                                       "mesh.order=8", "--set", R"(equation.fields=["u[1000]"])"});
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, says("mesh.box") && says("3.84e+08 elements of order 8") && says("1.52 PB"));
}
