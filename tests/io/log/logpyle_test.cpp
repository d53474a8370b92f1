#include <cmath>

#include <opflow/core/base/diagnostics.hpp>

#include "logs.hpp"
#include "support/python.hpp"

using namespace opflow;
using test::LogFolder;

namespace {

std::string logpyle(const std::vector<std::string>& arguments) {
  return test::run_python("io/log/with_logpyle.py", arguments);
}

}  // namespace

TEST_CASE("logpyle reads a log that is still being written") {
  if (!test::has_python()) return;
  const LogFolder folder;
  LogManager log(folder.log);
  log.set_constant("title", "it's é");
  log.set_constant("cells", 8);
  log.set_constant("big", -(std::int64_t{1} << 40));
  log.set_constant("flag", true);
  log.set_constant("nothing", {});
  log.set_constant("dt", 99);
  int step = 0;
  for (const auto& [name, aggregator] : std::map<std::string, Aggregator>{{"qavg", Aggregator::Average},
                                                                          {"qmax", Aggregator::Max},
                                                                          {"qmin", Aggregator::Min},
                                                                          {"qsum", Aggregator::Sum}})
    log.add_quantity({name, "m^2", "", 2, aggregator}, [&] { return 3 * step; });
  log.add_quantity({"ρ₀"}, [&] { return 7; });
  for (; step <= 2; ++step) log.tick(step, 0.5 * step);
  log_warning("from C++");
  log.commit();

  CHECK(LogReader(folder.log).query("2 * ρ₀.max").data.at(1).second == 14);
  CHECK(logpyle({"read", folder.log, "t_sim", "dt", "qsum.max"}) ==
        "it's é 8 -1099511627776 True None\n"
        "s [(0, 0.0), (1, 0.5), (2, 1.0)]\n"
        "s [(0, 0.5), (1, 0.5)]\n"
        "m**2 [(0, 0.0), (2, 6.0)]\n"
        "['from C++']\n"
        "{'qavg': 2.0, 'qmax': 3, 'qmin': 1, 'qsum': 4}\n");
}

TEST_CASE("runalyzer gathers the files of several ranks into one run") {
  if (!test::has_python()) return;
  const LogFolder folder;
  for (int rank = 0; rank < 2; ++rank) {
    LogManager log(folder.log, {.rank = {rank, 2, "0123"}});
    log.set_constant("order", 4);
    log.add_quantity({"q"}, [&] { return 10 + rank; });
    log.add_quantity({"énergie"}, [] { return 1; });
    for (int step = 0; step < 2; ++step) log.tick(step, step);
  }
  const auto file = [&](const char* name) { return (folder.path() / name).string(); };
  CHECK(logpyle({"gather", file("all.sqlite"), file("log-rank0.sqlite"), file("log-rank1.sqlite")}) ==
        "[(1,)]\n[(0, 21.0), (1, 21.0)]\n");
}

TEST_CASE("a log that logpyle wrote is read, and none of its pickles is loaded") {
  if (!test::has_python()) return;
  const LogFolder folder;
  logpyle({"write", folder.log, folder.path() / "mark"});
  const LogReader log(folder.log);

  const LogSeries rate = log.query("cube / dt * np_single");
  CHECK(rate.unit == "m**3/s");
  REQUIRE(rate.data.size() == 3);
  CHECK(test::Series(rate.data.begin(), rate.data.end() - 1) == test::Series{{0, 2}, {2, 16}});
  CHECK(std::isnan(rate.data.back().second));
  CHECK(log.query("cube").description == "A cube");
  CHECK(log.quantities().back().aggregator == Aggregator::Average);
  CHECK(log.warnings().back().step == 3);
  CHECK_THAT(log.warnings().back().message, says("from Python"));

  const LogConstants& constants = log.constants();
  CHECK(std::get<std::string>(constants.at("title").value()).size() == 600);
  CHECK(constants.at("huge") == LogValue(-0x1p70));
  CHECK(constants.at("np_real") == LogValue(0.1));
  CHECK(constants.at("np_whole") == LogValue(-7));
  for (const char* object : {"array", "table", "marker"}) CHECK(!constants.at(object));
  const std::vector<LogValue> values{{}, true, 200, 60000, -5, std::int64_t{1} << 40, 0.1, "text"};
  for (int protocol = 0; protocol <= 5; ++protocol)
    for (std::size_t i = 0; i < values.size(); ++i)
      CHECK(constants.at("p" + std::to_string(protocol) + "_" + std::to_string(i)) == values[i]);

  CHECK_THROWS_WITH(log.query("marker"), says("not a number"));
  CHECK(!std::filesystem::exists(folder.path() / "mark"));
  CHECK_THROWS_WITH(LogManager(folder.log, {.resume = true}).tick(0, 0), says("another program"));
}
