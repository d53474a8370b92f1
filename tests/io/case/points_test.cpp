// [source], [receivers] and table().
#include "cases.hpp"
#include "support/datasets.hpp"

using namespace opflow;
using namespace opflow::test;
namespace fs = std::filesystem;

namespace {

const std::string kSolid = R"toml(
mesh = { box = { cells = [4, 4] }, order = 3 }
equation.model = "elasticity"
model = { density = "where(y < 0.5, 2, 1)", vp = "where(y < 0.5, 3, 2)", vs = 1 }
boundary = { ymax = "free_surface", default = "absorbing" }
initial = { v = 0, stress = 0 }
time = { dt = 0.003, steps = 150 }
)toml";

/// What one receiver records, of a run in a folder of its own.
std::vector<double> trace_of(Overrides overrides, const std::string& source, const std::string& receiver) {
  const ScratchFolder folder;
  overrides.insert(overrides.end(),
                   {"source.shot={" + source + "}", "receivers.r={every = 0.01, " + receiver + "}",
                    "output.directory=" + folder.path().string()});
  on_host(kSolid, overrides).run();
  return read_dataset(folder.path() / "receivers-r.h5", "values").values;
}

void check_same_trace(const std::vector<double>& a, const std::vector<double>& b, double tolerance) {
  REQUIRE(a.size() == b.size());
  const double size = std::max(std::ranges::max(a), -std::ranges::min(a));
  CHECK(size > 1e-3);
  for (std::size_t i = 0; i < a.size(); ++i) CHECK(std::abs(a[i] - b[i]) < tolerance * size);
}

}  // namespace

TEST_CASE("a force and a receiver may change places, also on a face between materials") {
  // Under collocation the density may vary within an element too.
  const Overrides mesh =
      GENERATE(Overrides{}, Overrides{"mesh.box.element=quadrilateral", "model.density=2 + sin(3 * x * y)"});
  check_same_trace(trace_of(mesh, "at = [0.3, 0.5], force = ['ricker(t, 6)', 0]",
                            "points = [[0.55, 0.7]], record = 'v[1]'"),
                   trace_of(mesh, "at = [0.55, 0.7], force = [0, 'ricker(t, 6)']",
                            "points = [[0.3, 0.5]], record = 'v[0]'"),
                   1e-12);
}

TEST_CASE("a moment acts by its rate, and a scalar one is the same in all directions") {
  const std::string receiver = "points = [[0.55, 0.7]], record = 'v'";
  check_same_trace(
      trace_of({"time.steps=60"}, "at = [0.4, 0.6], moment = 'sin(9 * t)^2'", receiver),
      trace_of({"time.steps=60"}, "at = [0.4, 0.6], moment_rate = '9 * sin(18 * t) * identity(2)'", receiver),
      1e-12);
}

TEST_CASE("a model's sources in C++ are those of a case") {
  const Model solid("elasticity", 2, {{"density", 4}, {"vp", 2}, {"vs", 1}});
  const Expr at = stack({0.3, 0.4}), matrix = stack({stack({1, 2}), stack({2, 0})});
  const Model::Values terms =
      solid.sources({{"force", stack({8, 0}), at}, {"moment_rate", 3, at}, {"moment_rate", matrix, at}});
  const Discretization dg(box_mesh({.cells = {2, 2}}), 2, {.device = Device::find("host")});
  CHECK(dg.evaluate(length(integral(terms.at("v")) - stack({2, 0}))).value() < 1e-13);
  CHECK(dg.evaluate(length(integral(terms.at("stress")) + matrix + 3 * identity(2))).value() < 1e-13);
  CHECK_THROWS_WITH(solid.sources({{"forse", 1, at}}), says("did you mean 'force'"));
}

TEST_CASE("a steady case records its solution once") {
  const ScratchFolder folder;
  // Green's function of a string is linear on either side, which the elements hold exactly.
  on_host(R"toml(
mesh = { box = { cells = [4] }, order = 2 }
parameters.place = 0.5
equation = { fields = ["u"], viscous_flux.u = "grad(u)", viscous_scheme = "ip" }
boundary.default.u = 0
source.load = { at = "place", u = 4 }
receivers.all = { from = 0, to = 1, count = 5, record = "u" }
[steady]
)toml",
          {"output.directory=" + folder.path().string(), "mesh.box.cells=[16]"})
      .run();
  const Dataset found = read_dataset(folder.path() / "receivers-all.h5", "values");
  REQUIRE(found.extents == std::vector<hsize_t>{1, 5});
  for (const int i : {0, 1, 3, 4}) CHECK(found.values[i] == Approx(std::min(i, 4 - i) / 2.0).margin(1e-6));
}

TEST_CASE("a restart tells of a table whose file has changed, and --overwrite removes receivers") {
  const ScratchFolder folder;
  const fs::path file =
      folder.write("wave.toml", kWave + "[source.s]\nat = [0.3, 0.4]\np = \"table('w.csv', t)\"\n");
  const fs::path out = folder.path() / "out";
  const auto run = [&](int steps, const RunOptions& options, Overrides more = {}) {
    more.insert(more.end(), {"output.directory=" + out.string(), "time.steps=" + std::to_string(steps)});
    Simulation simulation(load_case(file, more), Device::find("host"));
    simulation.run(options);
    return simulation.state().evaluate(integral(input("p"))).value();
  };
  const Overrides line{"receivers.line={from = [0, 0], to = [1, 1], count = 3, record = 'p', every = 0.01}"};
  folder.write("w.csv", "0,0\n1,100\n");
  const double before = run(0, {}, line);
  CHECK(run(2, {.restart = ""}, line) - before == Approx(50 * 0.02 * 0.02));
  WarningInbox inbox;
  inbox.take();
  folder.write("w.csv", "0,0\n1,200\n");
  run(4, {.restart = ""}, line);
  CHECK_THAT(inbox.take().at(0).message, says("table.\"w.csv\" changes from the contents"));
  CHECK(read_dataset(out / "receivers-line.h5", "time").values.size() == 5);

  folder.write("out/receivers-mine.h5", "notes");
  run(1, {.overwrite = true});
  CHECK_FALSE(fs::exists(out / "receivers-line.h5"));
  CHECK(fs::exists(out / "receivers-mine.h5"));
}

TEST_CASE("mistakes in sources and receivers are refused by their keys") {
  check_override("source.s={at = [0.5], p = 1}", {"source.s.at", "a point with 2 coordinates"});
  check_override("source.s={at = [0.5, 't'], p = 1}", {"source.s.at", "cannot move"});
  check_override("source.s={at = [0.5, 2], p = 1}", {"source.s.at", "outside the mesh"});
  check_override("source.s={at = [0.5, 0.5], q = 1}", {"source.s.q", "unknown key"});
  check_override("source.s={at = [0.5, 0.5], u = 't'}", {"source.s.u", "scalar"});
  check_override("source.s={at = [0.5, 0.5]}", {"source.s", "no amplitude"});
  check_override("source={at = [0.5, 0.5], p = 1}", {"[source.shot]"});
  check_override("equation.rhs.p=table('absent.csv', t)", {"equation.rhs.p", "absent.csv"});
  const std::string rest = ", record = 'p', every = 0.1}";
  check_override("receivers.r={points = [[0, 0], [2, 0]]" + rest,
                 {"receivers.r.points[1]", "(2, 0) is outside"});
  check_override("receivers.r={from = [0, 0], to = [3, 0], count = 4" + rest, {"point 3 of 4"});
  check_override("receivers.r={points = [0, 0]" + rest, {"a list of points"});
  check_override("receivers.r={points = [[0, 0]], count = 2" + rest, {"alternatives"});
  check_override("receivers.r={points = [[0, 0]], record = 'p'}", {"receivers.r.every"});
  check_override("receivers.r={points = [[0, 0]], record = 'jump(p)', every = 1}",
                 {"receivers.r.record", "volume"});
}
