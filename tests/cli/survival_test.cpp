// Signals, kills and failing writes.
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include <sys/stat.h>

#include "results.hpp"
#include "support/seeds.hpp"

using namespace opflow::test;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

/// Takes the run in "out" a little further, and compares it with one that nothing disturbed.
void check_continues(const Workspace& here, const std::vector<std::string>& settings = {}) {
  const int steps = Results(here.path() / "out").newest_step() + 12;
  Command rest = recorded_run("out", steps, settings);
  rest.arguments.emplace_back("--restart");
  REQUIRE(Process(here.path(), rest).wait().status == 0);
  REQUIRE(Process(here.path(), recorded_run("whole", steps, settings)).wait().status == 0);
  check_same_results(here.path() / "out", here.path() / "whole");
  for (const fs::path& file : fs::directory_iterator(here.path() / "out")) CHECK(file.extension() != ".part");
}

}  // namespace

TEST_CASE("SIGINT and SIGTERM end the run with a checkpoint, and say how to continue") {
  const int signal = GENERATE(SIGINT, SIGTERM);
  const Workspace here;
  Process process(here.path(), recorded_run("out", kEndless, {"--json"}));
  await_checkpoint(process, here.path() / "out", 10);
  process.send(signal);
  const Outcome outcome = process.wait();
  CHECK(outcome.status == 128 + signal);
  CHECK_THAT(outcome.err,
             says(R"(--set 'output={directory = '\''out'\'',)") && says(" --device host --restart\n"));
  const auto summary = nlohmann::json::parse(outcome.out);
  CHECK(summary.at("stopped") == true);
  const Results stopped(here.path() / "out");
  CHECK(summary.at("steps") == stopped.newest_step());
  CHECK(summary.at("time") == stopped.times.back());

  const int steps = stopped.newest_step() + 7;
  REQUIRE(Process(here.path(), recorded_run("out", steps, {"--restart"})).wait().status == 0);
  REQUIRE(Process(here.path(), recorded_run("whole", steps)).wait().status == 0);
  const Results out(here.path() / "out"), whole(here.path() / "whole");
  CHECK(out.rows == whole.rows);
  CHECK((contents(out.checkpoints.at(steps)) == contents(whole.checkpoints.at(steps))));
}

TEST_CASE("a second signal ends a run that is stuck") {
  const Workspace here;
  REQUIRE(Process(here.path(), recorded_run("out", 0)).wait().status == 0);
  const fs::path list = here.path() / "out/solution.pvd";
  fs::remove(list);
  REQUIRE(mkfifo(list.c_str(), 0600) == 0);
  Process process(here.path(), recorded_run("out", kEndless, {"--restart"}));
  const std::ofstream never_written(list);  // Opens once the program has begun to read it.
  process.send(SIGTERM);
  std::this_thread::sleep_for(50ms);
  CHECK(process.is_running());
  for (int tries = 0; tries < 200 && process.is_running(); ++tries) {
    process.send(SIGTERM);
    std::this_thread::sleep_for(50ms);
  }
  REQUIRE_FALSE(process.is_running());
  CHECK(process.wait().status == 128 + SIGTERM);
}

TEST_CASE("a second run in the same folder is refused while the first one lives") {
  const Workspace here;
  Process first(here.path(), recorded_run("out", kEndless));
  await_checkpoint(first, here.path() / "out", 0);
  first.send(SIGSTOP);
  for (const char* option : {"--restart", "--overwrite"}) {
    const Outcome second = Process(here.path(), recorded_run("./out/", 10, {option})).wait();
    CHECK(second.status == 2);
    CHECK_THAT(second.err, says("another run is writing"));
  }
  first.send(SIGKILL);
  first.wait();
  check_continues(here);
}

TEST_CASE("after kills at random times all files open, and the run ends with the same bits") {
  const Workspace here;
  const fs::path out = here.path() / "out";
  const unsigned seed = std::random_device()();
  CAPTURE(seed);
  std::mt19937 random(seed);
  for (int kill = 0; kill < seeds(24); ++kill) {
    const int next = kill == 0 ? 0 : Results(out).newest_step() + 10;
    Process process(here.path(), recorded_run("out", kEndless, {kill == 0 ? "--overwrite" : "--restart"}));
    // Every other kill may strike while the restart itself is under way.
    if (kill % 2 == 0) await_checkpoint(process, out, next);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % (kill % 2 == 0 ? 10'000 : 60'000)));
    process.send(SIGKILL);
    const Outcome outcome = process.wait();
    INFO(outcome.err);
    REQUIRE(outcome.status == 128 + SIGKILL);
  }
  check_continues(here);
}

TEST_CASE("after a write fails all files open, and the run ends with the same bits") {
  // The limit is on each file, so the size of the mesh and the intervals decide which one meets it.
  const std::string large = "mesh.box={cells = [8000], upper = [1000], periodic = true}";
  const auto [victim, limit, mesh, frames] = GENERATE_COPY(table<std::string, int, std::string, std::string>(
      {{"log.sqlite", 2'000, "mesh.order=5", "output.every=0.01"},
       {"log.sqlite", 60'000, "mesh.order=5", "output.every=0.01"},
       {".vtu", 200'000, large, "output.every=0.01"},
       {".h5", 400'000, large, "output.every=1"}}));
  CAPTURE(victim, limit);
  const Workspace here;
  const std::vector<std::string> settings{"--set", mesh, "--set", frames};
  REQUIRE(Process(here.path(), recorded_run("out", 0, settings)).wait().status == 0);

  Command limited = recorded_run("out", kEndless, settings);
  limited.arguments.emplace_back("--restart");
  limited.most_file_bytes = limit;
  const Outcome outcome = Process(here.path(), limited).wait();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, says(victim + ": ") && says("free"));
  CHECK(std::ranges::count(outcome.err, '\n') == 2);
  check_continues(here, settings);
}
