#include <opflow/io/log/run_log.hpp>

#include <cmath>
#include <thread>

#include <spdlog/sinks/null_sink.h>
#include <spdlog/spdlog.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/core/base/version.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/bind.hpp>

#include "logs.hpp"

using namespace opflow;
using namespace std::string_literals;
using test::LogFolder;
using test::Sql;

namespace {

/// q = 5 + 10 t, in steps of 0.3.
struct Ramp {
  Discretization dg{box_mesh({.cells = {2}}), 1, {.device = Device::find("host")}};
  Expr q = input("q");
  State state{dg, {{"q", 5.0}}};
  Stepper stepper{rk4(), {{"q", 0 * q + 10}}, 0.3};
};

void tick(LogManager& log, int first, int last) {
  for (int step = first; step <= last; ++step) log.tick(step, 0.5 * step);
}

}  // namespace

TEST_CASE("a log has logpyle's tables and constants") {
  const test::ScratchFolder folder;
  const auto path = folder.path() / "new folder?#%41" / "it's.sqlite";
  const Observer observer = run_log(path, {{"mass", integral(input("rho"), "it's; --")}});
  observer.on_step({.monitors = {1}});
  observer.on_output(Ramp().state);
  observer.on_end();

  const Sql log(path);
  CHECK(log("select name from sqlite_master where name not in (select name from quantities)") ==
        "constants quantities warnings logging");
  CHECK(log("select name, type from pragma_table_info('mass')") == "step,INTEGER rank,INTEGER value,REAL");
  CHECK(log("select name, unit from quantities") ==
        "step,1 t_sim,s t_wall,s t_init,s t_eta,s dt,s t_step,s t_2step,s t_log,s memory_usage_hwm,MByte "
        "device_memory,MByte launches,1 ranks,1 shock_capturing,1 mass,NULL");
  CHECK_THAT(log("select description from quantities where name = 'mass'"), says("it's; --"));
  const auto constant = [&](const std::string& name) {
    return log("select typeof(value), hex(value) from constants where name = '" + name + "'");
  };
  CHECK(constant("schema_version") == "blob,80024A040000002E");
  CHECK(constant("opflow_log_version") == "blob,80024A020000002E");
  CHECK(constant("is_parallel") == "blob,8002892E");
}

TEST_CASE("a run logs each step once, from the initial values on, across calls of advance") {
  const LogFolder folder;
  Ramp ramp;
  LogManager log(folder.log, {.until = 1.0});
  log.add_monitor({.name = "top", .interval = 2}, maximum(ramp.q));
  log.add_monitor({.name = "rare", .interval = 6}, 2 * minimum(ramp.q));
  ramp.stepper.advance(ramp.state, Steps{1}, {log.observer()});
  ramp.stepper.advance(ramp.state, 1.0, {log.observer()});

  CHECK(folder.series("step") == "0,0.0 1,1.0 2,2.0 3,3.0 4,4.0");
  CHECK(folder.series("t_sim") == "0,0.0 1,0.3 2,0.6 3,0.9 4,1.0");
  CHECK(folder.series("dt") == "0,0.3 1,0.3 2,0.3 3,0.1");
  CHECK(folder.series("top") == "0,5.0 1,8.0 2,11.0 4,15.0");
  CHECK(folder.series("rare") == "0,10.0 1,16.0 4,30.0");
  for (const char* quantity : {"t_step", "t_log", "memory_usage_hwm", "device_memory"})
    CHECK(folder.steps(quantity + " where value > 0"s) == "0 1 2 3");
  CHECK(folder.steps("t_init where value > 0") == "0");
  CHECK(folder.steps("t_2step") == "1 2 3");
  CHECK(Sql(folder.log)("select sum(value) >= 4 from launches") == "1");

  const LogReader reader(folder.log);
  const auto wall = reader.query("t_wall").data;
  for (const auto& [step, period] : reader.query("t_2step").data)
    CHECK(period == Approx(wall.at(step).second - wall.at(step - 1).second));
  const auto misses = reader.query("t_eta - t_wall * (1 - t_sim) / t_sim").data;
  CHECK(misses.size() == 4);
  for (const auto& [step, miss] : misses) CHECK(std::abs(miss) < 1e-12);
}

TEST_CASE("a loop of one's own logs callbacks, counters and timers at their intervals") {
  const LogFolder folder;
  int calls = 0;
  const Stopwatch whole;
  {
    LogManager log(folder.log, {.until = Steps{5}});
    log.add_quantity({.name = "calls", .interval = 2}, [&] { return ++calls; });
    const LogCounter events = log.add_counter({.name = "events", .interval = 3});
    const LogTimer timer = log.add_timer({.name = "t_nap"});
    log.tick(0, 0);
    for (int step = 1; step <= 5; ++step) {
      std::jthread([&] { events.add(step); }).join();
      if (step == 2) {
        const auto section = timer.section();
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }
      if (step == 4) log.add_quantity({.name = "late"}, [] { return 7; });
      log.tick(step, 0.25 * step);
    }
  }
  CHECK(folder.series("calls") == "0,1.0 2,2.0 4,3.0");
  CHECK(folder.series("events") == "0,1.0 3,9.0 5,5.0");  // What is left over at the end is not lost.
  CHECK(folder.series("late") == "4,7.0 5,7.0");
  CHECK(folder.series("dt") == "0,0.25 1,0.25 2,0.25 3,0.25 4,0.25");
  CHECK(folder.steps("t_nap where value > 0") == "1");
  const auto [step, nap] = LogReader(folder.log).query("t_nap").data.at(1);
  CHECK((nap >= 0.002 && nap <= whole.seconds()));
  CHECK(LogReader(folder.log).query("t_step >= t_nap").data.at(1).second == 1);
  CHECK(folder.series("t_eta where step = 5") == "5,0.0");
  CHECK(folder.series("launches").empty());
}

TEST_CASE("a loop that names its discretization logs the launches of each step") {
  const LogFolder folder;
  const Ramp ramp;
  const auto total = bind(Operator{{"total", integral(x() * input("c"))}}, ramp.dg);
  total({{"c", 1.0}});
  LogManager log(folder.log);
  log.tick(0, 0, ramp.dg);
  for (int step = 1; step <= 2; ++step) {
    for (int i = 0; i < step; ++i) total.submit({{"c", 2.0}});
    log.tick(step, step, ramp.dg);
  }
  const auto launches = LogReader(folder.log).query("launches").data;
  CHECK(launches.at(0).second > 0);
  CHECK(launches.at(1).second == 2 * launches.at(0).second);
}

TEST_CASE("watches show the latest values, with or without a file") {
  std::vector<std::string> lines;
  const double seconds = GENERATE(0, 1e9);
  {
    LogManager log({}, {.show_watches = [&](const std::string& line) { lines.push_back(line); },
                        .watch_seconds = seconds});
    log.set_constant("cells", 8);
    log.add_watch("t_sim");
    log.add_watch("cells / dt.max", "rate");
    CHECK_THROWS_WITH(log.add_watch("t_sum"), says("did you mean 't_sim'"));
    tick(log, 0, 2);
  }
  REQUIRE(lines.size() == (seconds == 0 ? 3 : 2));
  CHECK(lines.front() == "step 0 | t_sim = 0 s | rate = -");
  CHECK(lines.back() == "step 2 | t_sim = 1 s | rate = 16 1/s");
}

TEST_CASE("a constant never hides a quantity, nor changes how the file is read") {
  const LogFolder folder;
  LogManager log(folder.log);
  log.set_constant("dt", 0.5);
  log.set_constant("mass", 2);
  log.set_constant("is_parallel", true);
  log.set_constant("opflow_version", "mine");
  log.set_constant("it's", "'; drop table dt; --");
  log.add_quantity({.name = "mass"}, [] { return 3; });
  tick(log, 0, 0);
  log.set_constant("mass", 4);
  log.commit();

  const LogReader reader(folder.log);
  CHECK(reader.query("mass * mass_constant * dt_constant").data == test::Series{{0, 6}});
  CHECK(reader.constants().at("is_parallel") == LogValue(false));
  CHECK(reader.constants().at("opflow_version") == LogValue(std::string(version())));
  CHECK(reader.constants().at("constant_opflow_version") == LogValue("mine"));
  CHECK(reader.constants().at("it's") == LogValue("'; drop table dt; --"));
  CHECK(Sql(folder.log)("select count(*) from constants where name in ('dt', 'mass', 'mass_constant')") ==
        "1");
}

TEST_CASE("warnings land in the log: from before it, from other threads and from other loggers") {
  const LogFolder folder;
  const auto own = std::make_shared<spdlog::logger>("own", std::make_shared<spdlog::sinks::null_sink_mt>());
  spdlog::register_logger(own);
  log_warning("early");
  LogManager log(folder.log);
  tick(log, 0, 1);
  std::jthread([&] { own->warn("it's late"); }).join();
  own->info("no warning");
  tick(log, 2, 2);
  own->error("worse");
  log.commit();

  const Sql sql(folder.log);
  CHECK(sql("select step, category from warnings where message in ('early', 'it''s late')") ==
        "0,opflow 2,own");
  CHECK(sql("select step, level, message from logging") == "2,ERROR,worse");
  CHECK(LogReader(folder.log).warnings().back().message == "worse");

  for (int i = 0; i < 1200; ++i) own->warn("flood");
  log.commit();
  CHECK(sql("select count(*) from warnings where message = 'flood'") == "1000");
  CHECK(sql("select count(*) from warnings where message like '200 more%'") == "1");
  spdlog::drop("own");
}

TEST_CASE("a reader sees the log during the run, and does not hold it up") {
  const LogFolder folder;
  LogManager log(folder.log);
  tick(log, 0, 0);
  const LogReader reader(folder.log);
  const Sql sql(folder.log);
  CHECK(sql("begin; select count(*) from step") == "1");

  tick(log, 1, 99);
  log.commit();
  CHECK(reader.query("step").data.size() == 100);
  CHECK(sql("commit; select count(*) from step") == "100");
}

TEST_CASE("a NaN is stored as NULL and read as NaN, and infinity as itself") {
  const LogFolder folder;
  const Observer observer = run_log(folder.log, {{"a", 0}, {"b", 0}});
  observer.on_step({.monitors = {NAN, INFINITY}});
  observer.on_output(Ramp().state);
  observer.on_end();
  CHECK(folder.series("a") == "0,NULL");
  CHECK(std::isnan(LogReader(folder.log).query("a + 1").data.at(0).second));
  CHECK(LogReader(folder.log).query("b").data == test::Series{{0, INFINITY}});
}

TEST_CASE("names that the format cannot hold are refused before a file is made") {
  const LogFolder folder;
  const std::string name =
      GENERATE("", "2x", "_x", "a b", "a×b", "\xE9", "x; drop table dt", "order", "Select", "constants",
               "runs", "math", "sqlite_x", "dt", "T_SIM", "date", "Energy", "energy_main", "Opflow_x");
  CHECK_THROWS_WITH(run_log(folder.log, {{"energy", 1}, {name, 2}}),
                    says("'" + name + "'") && says("hint: rename"));
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("units, intervals and ranks that make no sense are refused") {
  LogManager log("log.sqlite");
  for (const std::string unit : {"%", "kg m", "µs", "1000*m", "m + s"})
    CHECK_THROWS_WITH(log.add_counter({"q", unit}), says("unit '" + unit + "'"));
  CHECK_THROWS_WITH(log.add_counter({.name = "q", .interval = 0}), says("every 0 steps"));
  CHECK_THROWS_WITH(log.add_timer({"q", "ms"}), says("counts seconds"));
  CHECK_THROWS_WITH(log.add_quantity({"q"}, {}), says("nothing measures"));
  CHECK_THROWS_WITH(LogManager("log.sqlite", {.rank = {2, 2, "id"}}), says("no rank 2"));
  CHECK_THROWS_WITH(LogManager("log.sqlite", {.rank = {0, 2}}), says("run_id"));
}

TEST_CASE("a log is never written over another, nor backwards") {
  const LogFolder folder;
  const auto earlier = folder.write("earlier.sqlite", "results");
  CHECK_THROWS_AS(LogManager(earlier).tick(0, 0), InputError);
  CHECK_THROWS_AS(LogManager(earlier, {.resume = true}).tick(0, 0), InputError);
  CHECK(std::filesystem::file_size(earlier) == 7);
  CHECK_THROWS_AS(LogManager(earlier / "log.sqlite").tick(0, 0), RunError);

  LogManager log(folder.log);
  log.tick(5, 0);
  CHECK_THROWS_WITH(log.tick(0, 0), says("step 0 after step 5"));
}

TEST_CASE("a log does not mix with one of the same name that had other ranks") {
  const LogFolder folder;
  folder.write("log-rank3.sqlite", "results");
  CHECK_THROWS_WITH(LogManager(folder.log).tick(0, 0), says("log-rank3.sqlite: the log of an earlier run"));
}

TEST_CASE("a run that fails before its log has seen a state leaves no file") {
  const LogFolder folder;
  Ramp ramp;
  const Observer log = run_log(folder.log),
                 broken{.on_output = [](const State&) { throw RunError("early"); }};
  CHECK_THROWS_WITH(ramp.stepper.advance(ramp.state, Steps{1}, {broken, log}), "early");
  CHECK(std::filesystem::is_empty(folder.path()));
  ramp.stepper.advance(ramp.state, Steps{1}, {log});
  CHECK(folder.steps("t_sim") == "0 1");
}

TEST_CASE("a resumed log keeps the steps before the restart, and has each later one once") {
  const LogFolder folder;
  const auto run = [&](int first, int last, const std::string& extra, double mark) {
    LogManager log(folder.log, {.resume = true});
    log.set_constant("mark", mark);
    log.set_constant(extra == "old" ? "fresh" : "old", 1);
    log.add_quantity({.name = "both", .interval = 2}, [=] { return mark; });
    log.add_quantity({.name = extra}, [=] { return mark; });
    tick(log, first, last);
  };
  run(0, 6, "old", 1);
  const LogConstants before = LogReader(folder.log).constants();
  Sql(folder.log)("update t_wall set value = 100 * step");
  run(3, 5, "fresh", 2);

  CHECK(folder.series("t_sim") == "0,0.0 1,0.5 2,1.0 3,1.5 4,2.0 5,2.5");
  CHECK(folder.steps("dt") == "0 1 2 3 4");
  CHECK(folder.series("both") == "0,1.0 2,1.0 3,2.0 4,2.0");
  CHECK(folder.steps("old") == "0 1 2");
  CHECK(LogReader(folder.path() / "superseded-1").query("old").data.size() == 7);
  CHECK(folder.steps("fresh") == "3 4 5");
  CHECK(folder.steps("t_init") == "0 3");
  CHECK(folder.steps("t_wall where value between 300 and 399") == "3 4 5");
  const LogConstants after = LogReader(folder.log).constants();
  CHECK(after.at("unique_run_id") == before.at("unique_run_id"));
  CHECK(after.at("restarts") == LogValue(1));
  CHECK(after.at("mark") == LogValue(2.0));
  CHECK((after.contains("old_constant") && !after.contains("old") && !after.contains("fresh")));

  CHECK_THROWS_WITH(run(1, 2, "Old", 3), says("clashes with the log's 'old'"));
  CHECK(folder.steps("step") == "0 1 2 3 4 5");
}

TEST_CASE("a restart's first step stays in the file until its new values are there") {
  const LogFolder folder;
  const int last = GENERATE(3, 5);
  {
    LogManager earlier(folder.log);
    tick(earlier, 0, last);
  }
  LogManager log(folder.log, {.resume = true});
  std::string committed;
  log.add_quantity({.name = "look"}, [&] {
    committed = folder.steps("t_sim");
    return 0.0;
  });
  tick(log, 3, 3);
  CHECK(committed == "0 1 2 3");
  CHECK(folder.steps("t_sim") == "0 1 2 3");
  CHECK(folder.steps("dt") == "0 1 2");
}

TEST_CASE("a restart keeps the constants and descriptions that it replaces") {
  const LogFolder folder;
  for (const int run : {0, 1}) {
    LogManager log(folder.log, {.resume = true});
    log.set_constant("same", "text");
    log.set_constant("c", 0.5 + run);
    log.add_counter({.name = "q", .description = run == 0 ? "apples" : "pears"});
    tick(log, 2 * run, 2 * run + 2);
  }
  CHECK(Sql(folder.log)("select step, message from warnings where message like 'the restart%'") ==
        "2,the restart changes 'c' from 0.5 to 1.5 2,the restart changes 'q' from apples to pears");
  const LogReader reader(folder.log);
  CHECK(reader.query("c * step").data == test::Series{{0, 0}, {1, 0.5}, {2, 3}, {3, 4.5}, {4, 6}});
  REQUIRE(reader.changes().size() == 2);
  CHECK((reader.changes()[1].is_description && reader.changes()[1].before == LogValue("apples")));
  CHECK_FALSE(exists(folder.path() / "superseded-1"));
}

TEST_CASE("a monitor that nothing computes, and a tick that makes no sense, are refused") {
  LogManager log("");
  CHECK_THROWS_WITH(log.tick(-1, 0), says("cannot log step -1"));
  CHECK_THROWS_WITH(log.tick(0, NAN), says("finite time"));
  const Observer early = log.observer();
  log.add_monitor({.name = "late"}, 1);
  CHECK_THROWS_WITH(log.tick(0, 0), says("nothing computes the monitor 'late'") && says("add_quantity"));
  CHECK_THROWS_WITH(early.on_output(Ramp().state), says("'late'") && says("before you call observer()"));
}
