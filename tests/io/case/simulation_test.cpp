#include <set>

#include <opflow/core/base/files.hpp>

#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

std::set<std::string> files_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(folder)) names.insert(file.path().filename());
  return names;
}

std::size_t count_frames(const std::filesystem::path& folder) {
  return std::ranges::count_if(files_in(folder),
                               [](const std::string& name) { return name.ends_with(".vtu"); });
}

}  // namespace

TEST_CASE("a right-hand side alone is an ordinary differential equation") {
  Simulation decay = on_host(kWave, {"equation={fields = ['p', 'u[2]'], rhs.p = '-c * p'}", "boundary={}",
                                     "parameters.c=2", "initial.p=1", "initial.u=[3, 4]", "time.end=0.5"});
  CHECK(decay.run().steps == 50);
  CHECK(decay.measure().norm.at(0).second == Approx(std::exp(-1.0)).epsilon(1e-8));  // (c dt)^4 is 1.6e-7.
  CHECK(decay.measure().norm.at(1).second == Approx(5));
}

TEST_CASE("a boundary's numerical flux sets what crosses it") {
  // Through the side x = 0, of length 1, p flows in at the rate 3; the walls let nothing through.
  Simulation filling = on_host(kWave, {"boundary.xmin.numerical_flux.p=-3 * c", "initial.p=0", "time.end=0.1",
                                       "monitor.total=integral(p)"});
  filling.run();
  CHECK(filling.measure().monitor.at(0).second == Approx(0.3).epsilon(1e-12));
}

TEST_CASE("an earlier run's output is replaced only on request, and other files stay") {
  const ScratchFolder folder;
  const std::string directory = "output.directory=" + folder.path().string();
  folder.write("notes.txt", "mine");
  on_host(kWave, {directory, "output.every=0.01"}).run();
  const std::set<std::string> first = files_in(folder.path());
  CHECK(first.contains("solution.pvd"));
  CHECK(first.contains("log.sqlite"));
  CHECK(first.contains("checkpoint-00000002.h5"));
  CHECK(count_frames(folder.path()) == 3);

  CHECK_THROWS_WITH(on_host(kWave, {directory}).run(), says("earlier run") && says("--overwrite"));
  CHECK(files_in(folder.path()) == first);

  folder.write("solution-best.vtu", "mine too");
  folder.write("checkpoint-00000001.h5.0123abcd.part", "a killed run's");
  folder.write("notes.txt.0123abcd.part", "mine as well");
  on_host(kWave, {directory, "time.steps=1"}).run({.overwrite = true});
  CHECK(list_checkpoints(folder.path()).rbegin()->first == 1);
  CHECK_FALSE(files_in(folder.path()).contains("checkpoint-00000001.h5.0123abcd.part"));
  CHECK(files_in(folder.path()).contains("notes.txt.0123abcd.part"));
  CHECK(count_frames(folder.path()) == 2 + 1);
  CHECK(files_in(folder.path()).contains("notes.txt"));
  CHECK(files_in(folder.path()).contains("solution-best.vtu"));
}

TEST_CASE("a mistake costs no earlier output") {
  const ScratchFolder folder;
  folder.write("solution.pvd", "precious");
  const std::string mistake = GENERATE("monitor.order=1", "monitor.m=integral(p, \"top\")", "exact.p=n[0]",
                                       "equation.rhs.p=u", "equation.wave_speed=z");
  CAPTURE(mistake);
  const Overrides overrides{"output.directory=" + folder.path().string(), mistake};
  CHECK_THROWS_AS(on_host(kWave, overrides).run({.overwrite = true}), InputError);
  CHECK(files_in(folder.path()) == std::set<std::string>{"solution.pvd"});
}

TEST_CASE("a mistake that shows only as the stepper starts costs no earlier output") {
  const ScratchFolder folder;
  Overrides overrides{"output.directory=" + folder.path().string(), "output.checkpoint_every=0.01"};
  on_host(kWave, overrides).run();
  const std::set<std::string> before = files_in(folder.path());
  const Observer misspelt{.on_step = [](const StepRecord&) {}, .monitors = {{"m", integral(input("typo"))}}};
  const auto check_kept = [&](const Overrides& keys, const std::vector<Observer>& observers,
                              const char* cause) {
    for (const auto& restart :
         {std::optional<std::filesystem::path>(), {list_checkpoints(folder.path()).at(1)}}) {
      CHECK_THROWS_WITH(
          on_host(kWave, keys).run({.overwrite = true, .restart = restart, .observers = observers}),
          says(cause));
      REQUIRE(files_in(folder.path()) == before);
    }
  };
  check_kept(overrides, {misspelt}, "typo");
  check_kept(overrides, {{.every = 0}}, "interval");
  overrides.insert(overrides.end(),
                   {"time.stepper=ark3", "time.solve.solver=cg", "time.implicit.p=grad(p)[0]"});
  check_kept(overrides, {}, "symmetric");
}

TEST_CASE("a simulation that has run replaces no output, but may continue it") {
  const ScratchFolder folder;
  Simulation simulation = on_host(kWave, {"output.directory=" + folder.path().string()});
  CHECK(simulation.run({.observers = {{.should_stop = [] { return true; }}}}).steps == 1);
  CHECK_THROWS_WITH(simulation.run({.overwrite = true}), says("has run already"));
  CHECK(simulation.run({.restart = ""}).steps == 1);
  CHECK(count_frames(folder.path()) == 3);
}

TEST_CASE("a parameter does not replace a constant of the log") {
  const ScratchFolder folder;
  on_host(kWave,
          {"output.directory=" + folder.path().string(), "parameters={c = 1, date = 7, date_parameter = 8}"})
      .run();
  const LogConstants constants = LogReader(folder.path() / "log.sqlite").constants();
  CHECK(std::holds_alternative<std::string>(constants.at("date").value()));
  CHECK(constants.at("date_parameter") == LogValue(8.0));
  CHECK(constants.at("date_parameter_parameter") == LogValue(7.0));
}

TEST_CASE("derived fields are written under their names, from a table or a list") {
  const ScratchFolder folder;
  on_host(kWave, {"output.directory=" + folder.path().string(), "output.fields.spin=c * curl(u)"}).run();
  CHECK_THAT(read_file(folder.path() / "solution-00001.vtu"), says("Name=\"spin\"") && says("Name=\"p\""));

  const NamedExprs listed = load(kWave, {"output.fields=['p', 'mode', 'length(u)', 'mode']"}).output.fields;
  REQUIRE(listed.size() == 2);
  CHECK(listed[0].first == "mode");
  CHECK(listed[1].first == "length(u)");
}

TEST_CASE("an output directory that is a file is refused") {
  const ScratchFolder folder;
  const std::string file = folder.write("taken", "");
  CHECK_THROWS_WITH(on_host(kWave, {"output.directory=" + file}).run(),
                    says(file) && says("output.directory"));
}

TEST_CASE("without an output directory, monitors cost nothing during the run") {
  const auto launches = [](const Overrides& overrides) {
    Simulation simulation = on_host(kWave, overrides);
    simulation.run();
    return simulation.state().discretization().statistics().kernel_launches;
  };
  CHECK(launches({"monitor.energy=norm(p)"}) == launches({}));
}
