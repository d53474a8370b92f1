// What several ranks print, they print once.
#include "jobs.hpp"

using namespace opflow::test;

namespace {

Command on_host(const std::string& verb, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {verb, "case.toml", "--device", "host"});
  return {options};
}

}  // namespace

TEST_CASE("the summary, watches and warnings appear once") {
  if (!has_mpi()) return;
  const Workspace here;
  const Outcome outcome = launch(here, 3,
                                 on_host("run", {"--set", "let.unused=1", "--set", "let.spare=2", "--set",
                                                 "output.directory=out", "--watch", "mass"}));
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(occurrences(outcome.out, "8 elements of order 5, 48 unknowns") == 1);
  CHECK_THAT(outcome.out, says("3, each with 2 to 3 elements"));
  const std::string listing = here.opflow({"log", "out/log.sqlite"}).out;
  for (const char* warning : {"let.unused: no expression uses", "let.spare: no expression uses"}) {
    CHECK(occurrences(outcome.err, warning) == 1);
    CHECK(occurrences(listing, warning) == 1);
  }
  CHECK(occurrences(outcome.err, "step 50 | mass = 2\n") == 1);
}

TEST_CASE("the other commands answer once under a launcher") {
  if (!has_mpi()) return;
  const Workspace here;
  const Command mesh{{"mesh", example("plate.msh")}};
  CHECK(launch(here, 2, mesh).out == launch(here, 0, mesh).out);
  CHECK(occurrences(launch(here, 2, {{"--version"}}).out, "opflow") == 1);

  const std::string explanation = launch(here, 2, on_host("explain")).out;
  CHECK_THAT(explanation, says("exchange") && says("on rank 0 of 2"));
  CHECK(occurrences(explanation, "Schedule\n") == 1);

  const auto seats =
      launch(here, 2, {{"devices", "--device", "host", "--json"}}).json().at("devices_by_rank");
  REQUIRE(seats.size() == 2);
  CHECK(seats[1].at("machine") == seats[0].at("machine"));
  check_fails(launch(here, 2, {{"log", "absent.sqlite"}}), 2, "error: absent.sqlite");
}

TEST_CASE("each rank writes a trace, and keeps an earlier one") {
  if (!has_mpi()) return;
  const Workspace here;
  here.write("trace.json", "earlier");
  const auto profile = launch(here, 2, on_host("run", {"--profile", "--json"})).json().at("profile");
  CHECK(profile.at("trace") == "trace-2-rank0.json");
  CHECK(profile.at("device_seconds_by_rank").size() == 2);
  for (const char* name : {"trace-2-rank0.json", "trace-2-rank1.json"})
    CHECK_THAT(nlohmann::json::parse(contents(here.path() / name)).dump(), says("exchange"));
}

TEST_CASE("wrong input ends all ranks with status 2 and the message of a serial run") {
  if (!has_mpi()) return;
  const Workspace here;
  here.write("broken.msh", "$MeshFormat\n9 0 8\n");
  const Command command =
      GENERATE(on_host("run", {"--frobnicate"}), on_host("run", {"--set", "mesh.file=broken.msh"}),
               on_host("run", {"--set", "boundary.inlte.u=0"}),
               on_host("run", {"--set", "output.directory=out", "--restart"}));
  check_fails(launch(here, 2, command), 2, launch(here, 0, command).err);
}

TEST_CASE("a NaN on one rank ends all, and names the step") {
  if (!has_mpi()) return;
  const Workspace here;
  const Command command =
      recorded_run("out", 50, {"--overwrite", "--set", "equation.rhs.u=where(x > 0.9, sqrt(0.031 - t), 0)"});
  const std::string message = launch(here, 0, command).err;
  REQUIRE_THAT(message, says("step 16") && says("NaN"));
  check_fails(launch(here, 3, command), 1, message);
  CHECK(Results(here.path() / "out").newest_step() == 10);
  CHECK(occurrences(here.opflow({"log", "out/log.sqlite"}).out, "NaN") == 1);
}

TEST_CASE("what only one rank lacks ends all, and names that rank") {
  if (!has_mpi()) return;
  const Workspace here;
  check_fails(launch(here, 3, {{"run", "case.toml"}, {"OPFLOW_DEVICE=host"}},
                     "[ $RANK = 2 ] && OPFLOW_DEVICE=abacus"),
              2, "error: rank 2: ");
  check_fails(launch(here, 3, recorded_run("out", 10), "[ $RANK = 1 ] && mkdir other && cd other"), 2,
              "error: rank 1: out: this rank does not see the folder");
}

TEST_CASE("ranks with different command lines are refused, but each may name its device") {
  if (!has_mpi()) return;
  const Workspace here;
  const auto with = [&](const std::string& options) {
    return launch(here, 2, {{"run", "case.toml"}, {"OPFLOW_DEVICE=host"}}, "set -- \"$@\" " + options);
  };
  check_fails(with("--set initial.u=$RANK"), 2, "ranks 0 and 1 have different command lines");
  CHECK(with("$([ $RANK = 0 ] && echo --device host || echo --device=HOST)").status == 0);
}

TEST_CASE("a job of one rank runs one command after another") {
  if (!has_mpi()) return;
  const Outcome twice = launch(Workspace(), 1, {{"--version"}}, "\"$@\" || exit");
  CHECK(twice.status == 0);
  CHECK(occurrences(twice.out, OPFLOW_VERSION) == 2);
}

TEST_CASE("tasks that a launcher starts without MPI are refused, and do not each run the case") {
  if (!has_mpi()) return;
  const Outcome outcome =
      Workspace().opflow({"run", "case.toml"}, {"SLURM_STEP_NUM_TASKS=2", "SLURM_PROCID=0"});
  check_fails(outcome, 2, "several processes were started");
}
