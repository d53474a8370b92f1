// The files that release 0.1 wrote, after 4 steps of tests/fixtures/0.1/case.toml.
#include <sqlite3.h>

#include <opflow/io/log/log_reader.hpp>

#include "program.hpp"

using namespace opflow::test;

namespace {

using Series = std::vector<std::pair<std::int64_t, double>>;

constexpr double kFixtureStep = 1.0 / 64;

/// A copy, laid out as the run left it: even reading a log makes files beside it.
struct Released : Workspace {
  Released() {
    const std::filesystem::path fixtures = OPFLOW_FIXTURES "/0.1";
    write("case.toml", contents(fixtures / "case.toml"));
    create_directory(path() / "out");
    for (const std::string name : {"log.sqlite", "checkpoint-00000004.h5"})
      write("out/" + name, contents(fixtures / name));
  }

  Outcome restart(const std::string& assignment) const {
    return opflow({"run", "case.toml", "--device=host", "--json", "--restart", "--set", assignment});
  }

  Series logged(const std::string& query) const { return opflow::LogReader(log).query(query).data; }

  /// The integral of p is 1/4 + t / 2.
  void check_monitor(std::int64_t steps) const {
    const Series total = logged("total");
    REQUIRE(std::ssize(total) == steps + 1);
    for (const auto& [step, value] : total)
      CHECK(value == Approx(0.25 + static_cast<double>(step) * kFixtureStep / 2).epsilon(1e-13));
  }

  std::filesystem::path log = path() / "out/log.sqlite";
};

void check_exact(const nlohmann::json& run) {
  for (const char* field : {"p", "u", "w"}) CHECK(run.at("error").at(field).get<double>() < 1e-13);
}

/// The pairs of step and value that `value` gives from `first` to `last`.
Series series_of(std::int64_t first, std::int64_t last, double (*value)(double step)) {
  Series series;
  for (std::int64_t step = first; step <= last; ++step)
    series.emplace_back(step, value(static_cast<double>(step)));
  return series;
}

}  // namespace

TEST_CASE("every quantity of release 0.1's log is read, by the library and by the program") {
  struct Expected {
    std::string name, unit;
    std::int64_t first, last;
  };
  const std::vector<Expected> expected{{"step", "1", 0, 4},
                                       {"t_sim", "s", 0, 4},
                                       {"t_wall", "s", 0, 4},
                                       {"t_init", "s", 0, 0},
                                       {"t_eta", "s", 1, 4},
                                       {"dt", "s", 0, 3},
                                       {"t_step", "s", 0, 3},
                                       {"t_2step", "s", 1, 3},
                                       {"t_log", "s", 0, 3},
                                       {"memory_usage_hwm", "MByte", 0, 3},
                                       {"device_memory", "MByte", 0, 3},
                                       {"launches", "1", 0, 3},
                                       {"ranks", "1", 0, 0},
                                       {"total", "", 0, 4}};
  const Released here;
  const opflow::LogReader reader(here.log);
  const auto listed = here.opflow({"log", "out", "--json"}).json().at("quantities");
  REQUIRE(reader.quantities().size() == expected.size());
  REQUIRE(listed.size() == expected.size());
  for (std::size_t i = 0; const auto& [name, unit, first, last] : expected) {
    INFO(expected[i].name);
    const opflow::Quantity& quantity = reader.quantities()[i];
    CHECK((quantity.name == name && quantity.unit == unit && quantity.aggregator == opflow::Aggregator::Max));
    CHECK(listed[i++].at("name") == name);
    const Series data = reader.query(name).data;
    REQUIRE(std::ssize(data) == last - first + 1);
    CHECK((data.front().first == first && data.back().first == last));
    for (const auto& [step, value] : data) CHECK(value >= 0);
    CHECK(here.opflow({"log", "out", name, "--json"}).json().at("data").get<Series>() == data);
  }
  CHECK(here.logged("step") == series_of(0, 4, [](double step) { return step; }));
  CHECK(here.logged("t_sim") == series_of(0, 4, [](double step) { return step * kFixtureStep; }));
  CHECK(here.logged("dt") == series_of(0, 3, [](double) { return kFixtureStep; }));
  here.check_monitor(4);
}

TEST_CASE("every constant and warning of release 0.1's log is read") {
  const Released here;
  const auto listing = here.opflow({"log", "out", "--json"}).json();
  CHECK(listing.at("constants") == nlohmann::json::parse(R"({
      "c": 0.5, "case_file": "case.toml",
      "cmdline": "opflow run case.toml --device host --set let.unused=1",
      "date": "Sat, 26 Dec 2026 11:40:40 UTC", "device": "host", "elements": 4, "is_parallel": false,
      "machine": "example", "opflow_log_version": 1, "opflow_version": "0.1.0", "order": 2,
      "precision": "float64", "rank_count": 1, "restarts": 0, "schema_version": 4, "stepper": "ab3",
      "unique_run_id": "f932573c3da1fe278ea3c59ca9acc6c5", "unixtime": 1798285240.9180162})"));
  const opflow::LogReader reader(here.log);
  CHECK(reader.constants().size() == listing.at("constants").size());
  CHECK(here.logged("c * elements * order") == Series{{0, 0.5 * 4 * 2}});

  REQUIRE(listing.at("warnings").size() == 1);
  CHECK_THAT(reader.warnings().at(0).message, says("--set let.unused"));
}

TEST_CASE("release 0.1's checkpoint holds the exact solution, also at another order") {
  const auto run = Released().restart(GENERATE("mesh.order=2", "mesh.order=3")).json();
  CHECK(run.at("first_step") == 4);
  CHECK(run.at("rhs_evaluations") == 0);
  CHECK(run.at("time") == 4 * kFixtureStep);
  check_exact(run);
}

TEST_CASE("a run continues release 0.1's checkpoint, with the stepper's history, and its log") {
  const Released here;
  const Series wall_times = here.logged("t_wall");
  const auto run = here.restart("time.steps=10").json();
  CHECK(run.at("time") == 10 * kFixtureStep);
  CHECK(run.at("rhs_evaluations") == 6);  // Without its history the stepper would start up again.
  check_exact(run);

  here.check_monitor(10);
  CHECK(here.logged("t_wall").at(3) == wall_times.at(3));
  CHECK(here.logged("t_wall").at(4).second >= wall_times.at(4).second);
  CHECK(here.logged("restarts") == Series{{0, 1.0}});
  CHECK(opflow::LogReader(here.log).warnings().size() == 1);
}

TEST_CASE("a change to release 0.1's run is refused at its end, and logged from there on in a longer one") {
  const Released here;
  CHECK_THAT(here.restart("parameters.c=2").err,
             says("parameters.c changes from 0.5 to 2, which can have no effect"));
  const Outcome longer = here.opflow(
      {"run", "case.toml", "--device=host", "--restart", "--set=parameters.c=1", "--set=time.steps=5"});
  CHECK_THAT(longer.err, says("parameters.c changes from 0.5 to 1"));
  CHECK(here.logged("c") == Series{{0, 0.5}, {4, 1}});
}

TEST_CASE("release 0.1's files are known for a run's, and replaced") {
  const Released here;
  CHECK(here.opflow({"run", "case.toml", "--device=host", "--overwrite", "--set=time.steps=0"}).status == 0);
  CHECK(std::distance(std::filesystem::directory_iterator(here.path() / "out"), {}) == 4);
  here.check_monitor(0);
}

TEST_CASE("a log of a later version is neither read nor continued") {
  const Released here;
  sqlite3* database = nullptr;
  sqlite3_open(here.log.c_str(), &database);
  const char* pickled_99 = "update constants set value = x'80024B632E' where name = 'opflow_log_version'";
  CHECK(sqlite3_exec(database, pickled_99, nullptr, nullptr, nullptr) == SQLITE_OK);
  sqlite3_close(database);
  const std::string before = contents(here.log);
  for (const Outcome& outcome : {here.opflow({"log", "out"}), here.restart("time.steps=10")}) {
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, says("opflow_log_version is 99") && says("reads up to"));
  }
  CHECK((contents(here.log) == before));
}

TEST_CASE("a viscous run of release 0.1 continues with its multistep history") {
  const std::filesystem::path fixtures = OPFLOW_FIXTURES "/0.1/viscous";
  const Workspace here;
  here.write("case.toml", contents(fixtures / "case.toml"));
  here.write("start.h5", contents(fixtures / "checkpoint-00000004.h5"));
  const auto norms = [&](const std::string& option) {
    return here.opflow({"run", "case.toml", "--device=host", "--json", "--set", "time.steps=8", option})
        .json()
        .at("norm");
  };
  // Starting the method afresh would change them by its truncation error, about 1e-11.
  const nlohmann::json continued = norms("--restart=start.h5"), whole = norms("--overwrite");
  for (const char* field : {"u", "v"})
    CHECK(continued.at(field).get<double>() == Approx(whole.at(field).get<double>()).epsilon(1e-14));
}
