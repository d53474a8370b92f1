#include <opflow/io/log/run_log.hpp>

#include <cmath>

#include <sqlite3.h>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/io/log/pickle.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace opflow;
using namespace std::string_literals;

namespace {

/// A second connection to a log, as another program would open it.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) {
    REQUIRE(sqlite3_open_v2(path.c_str(), &connection_, SQLITE_OPEN_READONLY, nullptr) == SQLITE_OK);
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { sqlite3_close(connection_); }

  /// Columns joined by commas, and rows by spaces.
  std::string query(const std::string& sql) const {
    const auto append = [](void* out, int columns, char** values, char**) {
      auto& text = *static_cast<std::string*>(out);
      for (int i = 0; i < columns; ++i)
        text += (i > 0 ? "," : " ") + std::string(values[i] ? values[i] : "NULL");
      return 0;
    };
    std::string text;
    REQUIRE(sqlite3_exec(connection_, sql.c_str(), append, &text, nullptr) == SQLITE_OK);
    return text.empty() ? text : text.substr(1);
  }

 private:
  sqlite3* connection_ = nullptr;
};

}  // namespace

TEST_CASE("pickles have the bytes of Python's protocol 2") {
  const auto framed = [](const std::string& payload) { return "\x80\x02" + payload + "."; };
  CHECK(pickle(std::monostate()) == framed("N"));
  CHECK(pickle(true) == framed("\x88"));
  CHECK(pickle(false) == framed("\x89"));
  CHECK(pickle(std::int64_t{4}) == framed("J\x04\0\0\0"s));
  CHECK(pickle(std::int64_t{-2}) == framed("J\xfe\xff\xff\xff"));
  CHECK(pickle(std::int64_t{1} << 31) == framed("\x8a\x08\0\0\0\x80\0\0\0\0"s));
  CHECK(pickle(0.25) == framed("G\x3f\xd0\0\0\0\0\0\0"s));
  CHECK(pickle("é"s) == framed("X\x02\0\0\0\xc3\xa9"s));
}

TEST_CASE("a log has logpyle's tables and constants") {
  const test::ScratchFolder folder;
  const auto path = folder.path() / "new folder" / "it's.sqlite";
  run_log(path, {{"mass", integral(input("rho"), "it's; --")}}).on_step({.monitors = {1}});

  const Reader log(path);
  CHECK(log.query("select name from sqlite_master order by name") ==
        "constants dt logging mass quantities step t_sim t_step t_wall warnings");
  CHECK(log.query("select name, type from pragma_table_info('mass')") ==
        "step,INTEGER rank,INTEGER value,REAL");
  CHECK(log.query("select name, unit from quantities") == "step,1 t_sim,s t_wall,s dt,s t_step,s mass,NULL");
  CHECK(log.query("select distinct typeof(default_aggregator), hex(default_aggregator) from quantities") ==
        "blob,80024E2E");
  CHECK_THAT(log.query("select description from quantities where name = 'mass'"), says("it's; --"));
  const auto constant = [&](const std::string& name) {
    return log.query("select typeof(value), hex(value) from constants where name = '" + name + "'");
  };
  CHECK(constant("schema_version") == "blob,80024A040000002E");
  CHECK(constant("opflow_log_version") == "blob,80024A010000002E");
  CHECK(constant("is_parallel") == "blob,8002892E");
}

TEST_CASE("a run logs each step once, from the initial values on, across calls of advance") {
  const test::ScratchFolder folder;
  const Discretization dg(box_mesh({.cells = {2}}), 1, {.device = Device::find("host")});
  const Expr q = input("q");
  State state(dg, {{"q", 5.0}});
  Stepper stepper(rk4(), {{"q", 0 * q + 10}}, 0.3);
  const Observer observer = run_log(folder.path() / "log.sqlite", {{"top", maximum(q)}}, /*monitor_every=*/2);
  stepper.advance(state, Steps{2}, {observer});
  stepper.advance(state, 1.0, {observer});

  const Reader log(folder.path() / "log.sqlite");
  const auto series = [&](const std::string& name) {
    return log.query("select step, round(value, 9) from " + name);
  };
  CHECK(series("step") == "0,0.0 1,1.0 2,2.0 3,3.0 4,4.0");
  CHECK(series("t_sim") == "0,0.0 1,0.3 2,0.6 3,0.9 4,1.0");
  CHECK(series("dt") == "0,0.3 1,0.3 2,0.3 3,0.1");
  CHECK(series("top") == "0,5.0 2,11.0 4,15.0");
  CHECK(log.query("select step from t_step where value >= 0") == "0 1 2 3");
  CHECK(log.query("select step from t_wall where value >= 0") == "0 1 2 3 4");
}

TEST_CASE("a reader sees the log during the run, and does not hold it up") {
  const test::ScratchFolder folder;
  const Observer observer = run_log(folder.path() / "log.sqlite");
  observer.on_step({.step = 0});
  const Reader log(folder.path() / "log.sqlite");
  CHECK(log.query("begin; select count(*) from step") == "1");

  for (std::int64_t step = 1; step < 100; ++step) observer.on_step({.step = step});
  observer.on_end();
  CHECK(log.query("commit; select count(*) from step") == "100");
}

TEST_CASE("a NaN is logged as NULL, and infinity as itself") {
  const test::ScratchFolder folder;
  run_log(folder.path() / "log.sqlite", {{"a", 0}, {"b", 0}}).on_step({.monitors = {NAN, INFINITY}});
  CHECK(Reader(folder.path() / "log.sqlite").query("select a.value, b.value > 1e308 from a, b") == "NULL,1");
}

TEST_CASE("names that the format cannot hold are refused before a file is made") {
  const test::ScratchFolder folder;
  const std::string name =
      GENERATE("", "2x", "_x", "a b", "é", "x; drop table dt", "order", "Select", "constants", "runs", "math",
               "sqlite_x", "dt", "T_SIM", "date", "Energy", "energy_main");
  CHECK_THROWS_WITH(run_log(folder.path() / "log.sqlite", {{"energy", 1}, {name, 2}}),
                    says("'" + name + "'") && says("hint: rename"));
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("a log is never written over another, nor backwards") {
  const test::ScratchFolder folder;
  const auto earlier = folder.write("earlier.sqlite", "results");
  CHECK_THROWS_AS(run_log(earlier).on_step({}), InputError);
  CHECK(std::filesystem::file_size(earlier) == 7);
  CHECK_THROWS_AS(run_log(earlier / "log.sqlite").on_step({}), RunError);

  const Observer observer = run_log(folder.path() / "log.sqlite");
  observer.on_step({.step = 5});
  CHECK_THROWS_WITH(observer.on_step({.step = 0}), says("step 0 after step 5"));
}
