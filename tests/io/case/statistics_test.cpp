// Time averages, monitors of several numbers, and output on boundaries.
#include <cmath>
#include <set>
#include <utility>

#include <opflow/core/base/files.hpp>

#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using Numbers = std::vector<double>;

double distance_from(const State& state, const std::string& name, const Expr& expected) {
  return state.evaluate(maximum(length(input(name) - expected))).value();
}

std::set<std::string> frames_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder))
    names.insert(file.filename());
  return names;
}

}  // namespace

TEST_CASE("the average of what is linear in time is exact, for uneven steps and from within a step") {
  const Discretization dg(box_mesh({.cells = {2}}), 1);
  const Expr u = input("u");
  State state(dg, {{"u", x()}});
  const int every = GENERATE(1, 2);
  state.keep_averages({{{"u", complex(u, input("c"))}, {"time", t()}}, 0.25, every}, {{"c", 0.0}});
  Stepper stepper(adams_bashforth(1), {{"u", 1}}, 0.1, {{"c", 3.0}});
  stepper.advance(state, 0.2);
  CHECK(state["mean_time"].value() == 0);
  for (const double end : {0.3, 0.33, 0.4, 0.42, 0.65, 0.66}) stepper.advance(state, end);
  REQUIRE(state.step() == 10);
  CHECK(state["mean_time"].value() == Approx((0.25 + 0.66) / 2).epsilon(1e-14));
  CHECK(distance_from(state, "mean_u", complex(x() + (0.25 + 0.66) / 2, 3)) < 1e-14);
}

TEST_CASE("steps that are taken back leave no trace in an average") {
  Simulation breaking = on_host(R"toml(mesh = { box = { cells = [8], periodic = true }, order = 3 }
equation.model = "burgers"
initial.u = "sin(2 * pi * x)"
time.end = 0.25
monitor.energy = "norm(u)^2"
average.fields.energy = "norm(u)^2"
)toml");
  double area = 0, before = 0;
  const auto add = [&](const StepRecord& record) {
    area += record.dt * (std::exchange(before, record.monitors[0]) + record.monitors[0]) / 2;
  };
  const RunReport report =
      breaking.run({.observers = {{.on_step = add, .monitors = {breaking.problem().monitors()[0]}}}});
  REQUIRE(report.rejected_steps > 0);
  const auto [name, mean] = breaking.measure().monitor.at(1);
  CHECK(name == "mean_energy");
  CHECK(mean == Approx(area / 0.25).epsilon(1e-13));
}

TEST_CASE("averages go on through a restart, unless their expression has changed") {
  const ScratchFolder folder;
  const std::string text = kWave + R"toml([average]
start = 0.015
every = 2
fields = { p = "p", uu = "outer(u, u)", clock = "[t, complex(0, t)]", high = "element_maximum(p) > 0.5" }
[output]
fields = { spread = "mean_uu[0, 0] - mean_p^2" }
directory = ")toml" + folder.path().string() +
                           "\"";
  Simulation whole = on_host(text, {"output={}", "time.steps=8"});
  whole.run();
  on_host(text, {"time.steps=5"}).run();
  Simulation continued = on_host(text, {"time.steps=8"});
  continued.run({.restart = ""});
  for (const auto& [name, mean] : whole.state().averages())
    CHECK(continued.state()[name].values() == mean.values());
  CHECK_THAT(read_file(folder.path() / "solution-00002.vtu"), says("\"mean_uu\"") && says("\"spread\""));
  const std::string saved = list_checkpoints(folder.path()).at(8);
  CHECK(on_host(kWave, {"data.mean_p.file=" + saved, "initial.p=mean_p"}).state()["p"].values() ==
        whole.state()["mean_p"].values());

  Simulation changed = on_host(text, {"time.steps=10", "mesh.order=3", "average.fields.p=t + 0 * p"});
  changed.run({.restart = ""});
  CHECK(distance_from(changed.state(), "mean_p", (0.08 + 0.1) / 2) < 1e-15);
  CHECK(changed.state()["mean_clock"].values()[3] == Approx((0.015 + 0.1) / 2).epsilon(1e-14));
}

TEST_CASE("mistakes in averages and surfaces name their key") {
  check_override("average.fields.f=dot(interior(u), n)", {"--set average.fields.f", "on the volume"});
  check_override("average.fields=['2 * p']", {"needs a name"});
  check_refused(kWave, {"average={}", "equation.rhs.p=mean_p"},
                {"equation.rhs.p", "only monitors and output"});
  check_refused(kWave, {"average={}", "let.mean_p=1"}, {"'mean_p' is already a let"});
  check_edit("[time]\ndt = 0.01\nsteps = 2", "[steady]\n[average]", {"no time to average over"});
  check_override("output.surface.xmim.q=p", {"output.surface.xmim", "'xmin'"});
  check_refused(kWave, {"monitor.m=integral(u)", "monitor.m_1=1"}, {"monitor.m_1"});
}

TEST_CASE("a monitor of several numbers gives them row by row, and has a quantity in the log for each") {
  const ScratchFolder folder;
  State state(Discretization(box_mesh({.cells = {1, 1}}), 1, {.device = Device::find("host")}),
              {{"u", stack({1, 2})}});
  const Expr total = integral(input("u"));
  const NamedExprs monitors{
      {"m", outer(total, stack({1, 10}))}, {"z", complex(total[1], 7)}, {"s", total[0]}};
  Numbers seen;
  Stepper(adams_bashforth(1), {{"u", 0}}, 0.1)
      .advance(state, Steps{1},
               {{.on_step = [&](const StepRecord& record) { seen = record.monitors; }, .monitors = monitors},
                run_log(folder.path() / "log.sqlite", monitors)});
  CHECK_THAT(seen, Catch::Approx(Numbers{1, 10, 2, 20, 2, 7, 1}));
  const LogReader log(folder.path() / "log.sqlite");
  for (const auto& [name, value] :
       {std::pair("m_0_0", 1), {"m_1_0", 2}, {"m_1_1", 20}, {"z_imag", 7}, {"s", 1}})
    CHECK(log.query(name).data.at(1).second == Approx(value));
}

TEST_CASE("the series on a boundary is continued, set aside and removed with the other frames") {
  const ScratchFolder folder;
  const std::filesystem::path side = folder.path() / "surface-xmax";
  const auto run = [&](int steps, const RunOptions& options,
                       const std::string& surfaces = "{xmax.out='dot(u, n)'}") {
    on_host(kWave, {"output.directory=" + folder.path().string(), "output.surface=" + surfaces,
                    "time.steps=" + std::to_string(steps)})
        .run(options);
  };
  run(1, {});
  run(2, {.restart = ""});
  CHECK(frames_in(side).size() == 4);
  CHECK_THAT(read_file(side / "solution-00002.vtu"),
             says("\"out\"") && says("\"p\"") && says("NumberOfCells=\"2\""));

  run(3, {.restart = list_checkpoints(folder.path()).at(1)});
  CHECK_THAT(read_file(side / "solution.pvd"), says("\"0.03\"") && !says("\"0.02\""));
  CHECK_THAT(read_file(folder.path() / "superseded-1/surface-xmax/solution.pvd"),
             says("\"0.02\"") && !says("\"0.03\""));

  run(1, {.overwrite = true});
  CHECK(frames_in(side) == std::set<std::string>{"solution-00000.vtu", "solution-00001.vtu", "solution.pvd"});
  run(1, {.overwrite = true}, "{}");
  CHECK(!std::filesystem::exists(side));
}
