#include <cmath>

#include <opflow/core/base/logging.hpp>

#include "logs.hpp"

using namespace opflow;
using test::LogFolder;
using test::Series;

namespace {

/// At the steps 0 to 4, with dt = 0.5: mass = 2, speed = step, and n = 10 * step at every other.
struct SerialLog : LogFolder {
  SerialLog() {
    LogManager manager(log);
    int step = 0;
    manager.set_constant("cells", 8);
    manager.set_constant("inlet speed", 1.5);
    manager.add_quantity({"mass", "kg", "Total mass"}, [] { return 2; });
    manager.add_quantity({"speed", "m/s"}, [&] { return step; });
    manager.add_quantity({"force", "kg*m/s^2"}, [] { return 1; });
    manager.add_quantity({.name = "n", .interval = 2}, [&] { return 10 * step; });
    for (; step <= 4; ++step) manager.tick(step, 0.5 * step);
  }

  LogSeries operator()(const std::string& expression) const { return LogReader(log).query(expression); }
};

/// q is 3, -4 and 12 on the ranks, times the step. Rank 2 is a step behind the others.
std::vector<std::filesystem::path> write_ranks(const LogFolder& folder, const std::string& run = "run") {
  std::vector<std::filesystem::path> files;
  for (int rank = 0; rank < 3; ++rank) {
    LogManager log(folder.path() / (run + ".sqlite"), {.rank = {rank, 3, run}});
    int step = 1;
    const auto q = [&] { return step * std::vector{3, -4, 12}[rank]; };
    log.add_quantity({"q"}, q);
    log.add_quantity({.name = "total", .aggregator = Aggregator::Sum}, q);
    log.add_quantity({"broken"}, [&] { return rank == 1 ? NAN : 0; });
    for (; step <= (rank == 2 ? 1 : 2); ++step) log.tick(step, step);
    files.push_back(folder.path() / (run + "-rank" + std::to_string(rank) + ".sqlite"));
  }
  return files;
}

}  // namespace

TEST_CASE("a query joins quantities by step, and takes in constants") {
  const SerialLog query;
  CHECK(query("mass * speed^2 / 2").data == Series{{0, 0}, {1, 1}, {2, 4}, {3, 9}, {4, 16}});
  CHECK(query("n + dt * cells").data == Series{{0, 4}, {2, 24}});
  CHECK(query("n * input('inlet speed')").data == Series{{0, 0}, {2, 30}, {4, 60}});
  CHECK(query("(n > 10 and not n > 30) + max(-n, -25)").data == Series{{0, 0}, {2, -19}, {4, -25}});
  CHECK(query("1 / cells + cos(pi)").data == Series{{0, -0.875}});
  CHECK(query("t_eta").data.empty());
  CHECK(query("mass").description == "Total mass");
  CHECK(query("mass / 2").description == "mass / 2");
}

TEST_CASE("steps that divide by zero are left out, unless another branch is taken") {
  const SerialLog query;
  CHECK(query("40 / n").data == Series{{2, 2}, {4, 1}});
  CHECK(query("min(1, 40 // n)").data == Series{{2, 1}, {4, 1}});
  CHECK(query("50 % n").data == Series{{2, 10}, {4, 10}});
  CHECK(query("n^-1").data.size() == 2);
  CHECK(query("n / 0").data.empty());
  CHECK(query("where(n > 0, 40 / n, 7)").data == Series{{0, 7}, {2, 2}, {4, 1}});
  CHECK(query("n == 0 or 40 / n > 1").data == Series{{0, 1}, {2, 1}, {4, 0}});
}

TEST_CASE("units follow the arithmetic") {
  const SerialLog query;
  const std::map<std::string, std::string> units{
      {"speed", "m/s"},
      {"force", "kg*m/s**2"},
      {"mass * speed**2 / 2", "kg*m**2/s**2"},
      {"cells / dt", "1/s"},
      {"dt / t_step.max", "1"},
      {"force * dt - mass * speed", "kg*m/s"},
      {"abs(1 - dt)", "s"},
      {"sqrt(mass * mass * dt)", "kg*s**0.5"},
      {"(dt^3)^(1/3)", "s"},
      {"where(n > 0, mass, 0)", "kg"},
      {"exp(dt) * (mass > 1)", "1"},
      {"mass + dt", ""},
      {"mass^step", ""},
      {"n * dt", ""},
  };
  for (const auto& [expression, unit] : units) {
    CAPTURE(expression);
    CHECK(query(expression).unit == unit);
  }
  test::Sql(query.log)("update quantities set unit = '%' where name = 'n'");
  CHECK(query("2 * n").unit == "%");
  CHECK(query("n / dt").unit == "(%)/s");
}

TEST_CASE("a mistake in a query is shown with its place and a fix") {
  const SerialLog query;
  CHECK_THROWS_WITH(query("2 * mas"), says("column 5") && says("did you mean 'mass'"));
  CHECK_THROWS_WITH(query("mass.mean"), says("aggregator 'mean'") && says("'avg'"));
  CHECK_THROWS_WITH(query("mass."), says("aggregator"));
  CHECK_THROWS_WITH(query("cells.max"), says("is a constant"));
  CHECK_THROWS_WITH(query("math.sin(mass)"), says("unknown function"));
  CHECK_THROWS_WITH(query("machine + 1"), says("not a number"));
  CHECK_THROWS_WITH(query("mass[1]"), says("on rank 1"));
  for (const char* indexed : {"(2 * mass)[0]", "mass.max[0]", "mass[0][0]"})
    CHECK_THROWS_WITH(query(indexed), says("only a quantity has ranks"));
  for (const char* wrong : {"grad(mass)", "sum(mass)", "[mass, dt]", "jump(mass)", "order()"})
    CHECK_THROWS_WITH(query(wrong), says("only pointwise"));
  for (const char* wrong : {"mean(mass)", "max(mass)", "minimum(mass, dt)", "integral(mass, 1, 2)"})
    CHECK_THROWS_WITH(query(wrong), says("over ranks there are") && !says("integral(a") && !says("imum(a"));
  CHECK_THROWS_WITH(query("intgral(mass)"), says("unknown function") && !says("'integral'"));
  CHECK_THROWS_WITH(query("sqr(mass)"), says("did you mean 'sqrt'"));
  for (const char* wrong : {"", "mass +", "mass; drop table dt", "x"})
    CHECK_THROWS_AS(query(wrong), InputError);
}

TEST_CASE("ranks are combined as the query or the quantity says") {
  const LogFolder folder;
  const auto files = write_ranks(folder);
  const LogReader log({files[1], files[2], files[0]});
  CHECK(log.query("q.min").data == Series{{1, -4}});
  CHECK(log.query("q.max").data == Series{{1, 12}});
  CHECK(log.query("q.sum").data == Series{{1, 11}});
  CHECK(log.query("q.avg").data == Series{{1, 11.0 / 3}});
  CHECK(log.query("q.median").data == Series{{1, 3}});
  CHECK(log.query("q.norm2").data == Series{{1, 13}});
  CHECK(log.query("q[0]").data == Series{{1, 3}, {2, 6}});
  CHECK(log.query("q.loc").data == Series{{1, -4}, {2, -8}});
  CHECK(log.query("total - q[2]").data == Series{{1, -1}});
  for (const char* expression : {"broken.min", "broken.max", "broken.median"})
    CHECK(std::isnan(log.query(expression).data.at(0).second));
  CHECK_THROWS_WITH(log.query("q"), says("no default aggregator") && says("q.min"));
  CHECK(log.constants().at("is_parallel") == LogValue(true));
}

TEST_CASE("files that are not the ranks of one run are not mixed in silence") {
  const LogFolder folder;
  const auto files = write_ranks(folder), others = write_ranks(folder, "other");
  CHECK_THROWS_WITH(LogReader(std::vector{files[0], others[1]}), says("another run"));
  CHECK_THROWS_WITH(LogReader(std::vector{files[0], files[0]}).query("total"), says("rank 0 is in"));

  WarningInbox inbox;
  inbox.take();
  CHECK(LogReader(files[1]).query("q.loc + q[1]").data.size() == 2);
  CHECK(inbox.take().empty());
  LogReader(files[1]).query("total");
  CHECK_THAT(inbox.take().at(0).message, says("1 of the run's 3 ranks"));
}
