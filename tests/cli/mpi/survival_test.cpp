// Signals, kills and failing writes that strike one rank.
#include <csignal>
#include <random>
#include <sstream>
#include <thread>

#include "jobs.hpp"
#include "support/seeds.hpp"

using namespace opflow::test;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

const std::string kNoteProcess = "echo $$ > rank$RANK.pid";

/// To a rank of the job that is running in `here`.
void send_to_rank(const Workspace& here, int rank, int signal) {
  REQUIRE(kill(std::stoi(contents(here.path() / ("rank" + std::to_string(rank) + ".pid"))), signal) == 0);
}

/// Takes the run in "out" a little further, and compares it with a serial one that nothing disturbed.
void check_continues(const Workspace& here, int ranks, std::vector<std::string> settings = {}) {
  const int steps = Results(here.path() / "out").newest_step() + 12;
  REQUIRE(launch(here, 0, recorded_run("whole", steps, settings)).status == 0);
  settings.emplace_back("--restart");
  const Outcome rest = launch(here, ranks, recorded_run("out", steps, settings));
  INFO(rest.err);
  REQUIRE(rest.status == 0);
  check_close_results(here.path() / "out", here.path() / "whole");
  for (const fs::path& file : fs::recursive_directory_iterator(here.path() / "out"))
    CHECK(file.extension() != ".part");
}

}  // namespace

TEST_CASE("a signal to one rank stops all at one step, with a checkpoint") {
  if (!has_mpi()) return;
  const Workspace here;
  Process job(here.path(), on_ranks(3, recorded_run("out", kEndless, {"--json"}), kNoteProcess));
  await_checkpoint(job, here.path() / "out", 10);
  send_to_rank(here, 2, SIGTERM);
  const Outcome outcome = job.wait();
  INFO(outcome.err);
  CHECK(outcome.status == 128 + SIGTERM);
  CHECK(occurrences(outcome.err, "SIGTERM stopped the run") == 1);
  nlohmann::json summary;
  std::istringstream(outcome.out) >> summary;  // The launcher may add its own remarks.
  CHECK(summary.at("stopped") == true);
  CHECK(summary.at("steps") == Results(here.path() / "out").newest_step());
}

TEST_CASE("rank 0 reports progress, and keeps a second job out of the folder") {
  if (!has_mpi()) return;
  const Workspace here;
  Process job(here.path(),
              on_ranks(2,
                       {{"run", "case.toml", "--device", "host", "--set",
                         "time.steps=" + std::to_string(kEndless), "--set", "output.directory=out"}},
                       kNoteProcess));
  await_checkpoint(job, here.path() / "out", 0);
  check_fails(launch(here, 2, recorded_run("out", 10, {"--overwrite"})), 2, "another run is writing");
  while (job.is_running() && occurrences(job.errors_so_far(), " left\n") == 0)
    std::this_thread::sleep_for(20ms);
  send_to_rank(here, 0, SIGINT);
  const Outcome outcome = job.wait();
  CHECK(outcome.status == 128 + SIGINT);
  CHECK_THAT(outcome.err, says("0%  step "));
}

TEST_CASE("after ranks are killed at random times all files open, and the run ends as a serial one") {
  if (!has_mpi()) return;
  const Workspace here;
  const fs::path out = here.path() / "out";
  const unsigned seed = std::random_device()();
  CAPTURE(seed);
  std::mt19937 random(seed);
  for (int kill = 0; kill < seeds(6); ++kill) {
    const int ranks = 2 + kill % 2, next = kill == 0 ? 0 : Results(out).newest_step() + 10;
    const Command command = recorded_run("out", kEndless, {kill == 0 ? "--overwrite" : "--restart"});
    Process job(here.path(), on_ranks(ranks, command, kNoteProcess));
    await_checkpoint(job, out, next);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 30'000));
    send_to_rank(here, kill / 2 % ranks, SIGKILL);
    const Outcome outcome = job.wait();
    INFO(outcome.err);
    REQUIRE(outcome.status == 128 + SIGKILL);
  }
  check_continues(here, 0);
}

TEST_CASE("a write that fails on one rank ends all, and leaves files to continue from") {
  if (!has_mpi()) return;
  // The limit is on each file, so the size of the mesh and the intervals decide which one meets it.
  const std::string large = "mesh.box={cells = [8000], upper = [1000], periodic = true}";
  const auto [victim, limit, mesh, frames] = GENERATE_COPY(table<std::string, int, std::string, std::string>(
      {{"log-rank1.sqlite", 100'000, "mesh.order=5", "output.every=0.01"},
       {"rank1.vtu", 150'000, large, "output.every=0.01"},
       {".h5", 400'000, large, "output.every=1"}}));
  CAPTURE(victim);
  const Workspace here;
  const std::vector<std::string> settings{"--set", mesh, "--set", frames};
  REQUIRE(launch(here, 0, recorded_run("out", 0, settings)).status == 0);

  Command limited = recorded_run("out", kEndless, settings);
  limited.arguments.emplace_back("--restart");
  // MPI's shared memory is made of files too, so this job goes through the loopback interface.
  limited.environment = {"OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo"};
  const Outcome outcome = launch(
      here, 2, limited, "[ $RANK = 1 ] && set -- prlimit --fsize=" + std::to_string(limit) + " \"$@\"");
  check_fails(outcome, 1, victim + ": ");
  CHECK_THAT(outcome.err, says("error: rank 1: "));
  check_continues(here, 2, settings);
}
