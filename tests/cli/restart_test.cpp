#include "results.hpp"

using namespace opflow::test;
namespace fs = std::filesystem;

namespace {

using Words = std::vector<std::string>;

struct Runs : Workspace {
  Outcome attempt(const std::string& folder, int steps, const Words& more = {}) const {
    return Process(path(), recorded_run(folder, steps, more)).wait();
  }

  nlohmann::json run(const std::string& folder, int steps, Words more = {}) const {
    more.emplace_back("--json");
    return attempt(folder, steps, more).json();
  }

  void check_refused(const std::string& folder, const Words& more, const std::string& cause) const {
    const Outcome outcome = attempt(folder, 40, more);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, says(cause) && says("\n  hint: "));
    CHECK(std::ranges::count(outcome.err, '\n') == 2);
  }

  fs::path out = path() / "out";
  fs::path whole = path() / "whole";
};

}  // namespace

TEST_CASE("a restart continues the frames, the log and the bits of one run") {
  const Runs here;
  here.run("whole", 20);
  here.run("out", 10);
  const Results before(here.out);
  const auto written = last_write_time(here.out / before.frames.back());
  CHECK(before.rows.front()[2] == Approx(2));

  const auto run = here.run("out", 20, {"--restart"});
  CHECK(run.at("first_step") == 10);
  CHECK(run.at("steps") == 20);
  CHECK(run.at("rhs_evaluations") == 5 * 10);
  check_same_results(here.out, here.whole);
  CHECK(Results(here.out).frames == Results(here.whole).frames);
  CHECK(last_write_time(here.out / before.frames.back()) == written);

  const Outcome idle = here.attempt("out", 20, {"--restart"});
  CHECK(idle.status == 0);
  CHECK_THAT(idle.out, says("nothing to do"));
  check_same_results(here.out, here.whole);
}

TEST_CASE("a run tells when it captured shocks, and continues bit for bit from any checkpoint") {
  const Runs here;
  // The wave breaks at t = 1 / (2 pi).
  here.write("case.toml", R"toml(
    mesh = { box = { cells = [16], periodic = true }, order = 3 }
    equation = { fields = ["u"], flux.u = "u^2 / 2", wave_speed = "abs(u)", positive = ["u"] }
    initial.u = "2 + sin(2 * pi * x)"
    monitor.mass = "integral(u)"
  )toml");
  const std::string step = GENERATE("cfl = 0.5", "dt = 0.0013", "stepper = 'ab3', dt = 0.0003");
  CAPTURE(step);
  const Words settings{"--set", "time={end = 0.3, " + step + "}", "--set", "output.every=0.1",
                       "--set", "output.checkpoint_every=0.06"};
  const auto run = here.run("whole", 0, settings);
  const int steps = run.at("steps"), capturing = run.at("capturing_steps");
  CHECK(run.at("capturing_times")[0].get<double>() == Approx(0.15).margin(0.05));
  CHECK(run.at("capturing_times")[1] == 0.3);
  CHECK_THAT(here.attempt("told", 0, settings).out,
             says("captured in " + std::to_string(capturing) + " steps"));
  const auto logged = here.opflow({"log", "whole/log.sqlite", "shock_capturing", "--json"}).json().at("data");
  CHECK(std::ssize(logged) == capturing);
  CHECK(logged.at(0) == nlohmann::json{steps - capturing, 1});

  for (const auto& [first, file] : Results(here.whole).checkpoints) {
    if (first == 0 || first == steps) continue;
    CAPTURE(first);
    fs::remove_all(here.out);
    fs::copy(here.whole, here.out);
    Words restart = settings;
    restart.push_back("--restart=" + file.string());
    CHECK(here.run("out", 0, restart).at("capturing_steps") == std::min(capturing, steps - first));
    check_same_results(here.out, here.whole);
  }
}

TEST_CASE("each kind of step continues bit for bit from a checkpoint that lies between two frames") {
  const auto stepping = GENERATE(Words{"time.cfl=0.4", "equation.wave_speed=u"},
                                 Words{"time={stepper = 'dopri5', tolerance = 1e-9}"},
                                 Words{"time.stepper=ab3", "time.dt=0.0007", "equation.rhs.u=sin(50 * t)"},
                                 Words{"after_stage.u=0.999 * u"});
  CAPTURE(stepping);
  Words settings;
  for (const std::string& setting : stepping) settings.insert(settings.end(), {"--set", setting});
  settings.insert(settings.end(), {"--set", "time.end=0.03", "--set", "output.checkpoint_every=0.015"});
  const Runs here;
  here.run("whole", 0, settings);
  fs::copy(here.whole, here.out);
  settings.push_back("--restart=" + std::next(Results(here.out).checkpoints.begin())->second.string());
  const auto run = here.run("out", 0, settings);
  CHECK(run.at("first_step") > 0);
  CHECK(run.at("first_step") < run.at("steps"));
  check_same_results(here.out, here.whole);
  CHECK(Results(here.out).times.size() == 4);
}

TEST_CASE("a restart from an earlier checkpoint sets the later results aside") {
  const Runs here;
  here.run("whole", 40);
  here.run("out", 40);
  const Words slower{"--restart=out/checkpoint-00000010.h5", "--set", "equation.rhs.u=1"};
  const Outcome outcome = here.attempt("out", 25, slower);
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, says("out/superseded-1"));
  check_same_results(here.out / "superseded-1", here.whole);

  const Results now(here.out);
  CHECK(now.times.size() == 6);
  CHECK(now.rows.size() == 26);
  CHECK(now.rows.back()[2] == Approx(2 + 15 * 0.002));
  CHECK(here.run("out", 30, {"--restart"}).at("first_step") == 25);

  here.run("out", 20, {slower[0], "--overwrite"});
  CHECK_FALSE(exists(here.out / "superseded-2"));
  CHECK(Results(here.out).newest_step() == 20);

  here.run("out", 5, {"--overwrite"});
  CHECK(Results(here.out).times.size() == 2);
  CHECK(Results(here.out).rows.size() == 6);
  check_same_results(here.out / "superseded-1", here.whole);
}

TEST_CASE("a checkpoint from elsewhere starts a new folder, and joins no other run's") {
  const Runs here;
  const auto expected = here.run("whole", 20);
  const std::string restart = "--restart=whole/checkpoint-00000010.h5";
  CHECK(here.run("branch", 20, {restart}).at("norm") == expected.at("norm"));
  CHECK(here.run("unused", 20, {restart, "--set", "output={}"}).at("norm") == expected.at("norm"));

  CHECK(here.run("sequel", 25, {"--restart=whole"}).at("first_step") == 20);
  CHECK(here.run("spaced", 25, {"--restart", "whole"}).at("first_step") == 20);
  CHECK(here.run("file", 25, {"--restart", "whole/checkpoint-00000010.h5"}).at("first_step") == 10);

  here.run("out", 20, {"--set", "parameters.speed=2"});
  here.check_refused("out", {restart}, "none of the checkpoints in this folder");
  CHECK(here.run("out", 20, {restart, "--overwrite"}).at("norm") == expected.at("norm"));
  CHECK_FALSE(exists(here.out / "checkpoint-00000000.h5"));

  fs::copy(here.whole / "checkpoint-00000020.h5", here.path() / "backup.h5");
  here.run("whole", 30, {"--restart=backup.h5"});
  CHECK(Results(here.whole).rows.size() == 31);
}

TEST_CASE("a checkpoint that was renamed or moved continues its own run") {
  const Runs here;
  here.run("whole", 30);
  const std::string keep = GENERATE("output.keep_checkpoints=1", "output.keep_checkpoints=9");
  const std::string name = GENERATE("out/final.h5", "moved.h5");
  here.run("out", 20, {"--set", keep});
  fs::rename(here.out / "checkpoint-00000020.h5", here.path() / name);
  Words restart{"--restart=" + name};
  if (GENERATE(false, true)) restart.emplace_back("--overwrite");
  CHECK(here.run("out", 30, restart).at("first_step") == 20);
  check_same_results(here.out, here.whole);
  CHECK(exists(here.path() / name));
  CHECK_FALSE(exists(here.out / "superseded-1"));
}

TEST_CASE("a renamed checkpoint is known after the case has changed, and from the middle of a run") {
  const Runs here;
  here.run("out", 10);
  here.run("out", 20, {"--restart", "--set", "parameters.speed=2"});
  fs::rename(here.out / "checkpoint-00000020.h5", here.out / "best.h5");
  here.run("out", 40, {"--restart=out/best.h5", "--set", "parameters.speed=0.5"});
  CHECK(Results(here.out).rows.size() == 41);
  here.run("out", 25, {"--restart=out/best.h5"});
  CHECK(Results(here.out).rows.size() == 26);
  CHECK(Results(here.out / "superseded-1").rows.size() == 41);
}

TEST_CASE("another run's checkpoint is not taken for one that the folder lacks") {
  const Runs here;
  here.run("whole", 20);
  const std::string keep = GENERATE("output.keep_checkpoints=1", "output.keep_checkpoints=9");
  const std::string change =
      GENERATE("parameters.speed=2", "equation.rhs.u=1", "time.dt=0.001", "mesh.box.cells=[9]");
  CAPTURE(keep, change);
  here.run("out", 30, {"--set", keep, "--set", change});
  fs::remove(here.out / "checkpoint-00000020.h5");
  here.check_refused("out", {"--restart=whole"}, "none of the checkpoints in this folder");
}

TEST_CASE("a restart converts the order and the precision") {
  const Runs here;
  here.run("out", 10);
  const auto run =
      here.run("out", 20, {"--restart", "--set", "mesh.order=7", "--set", "mesh.precision=float32"});
  CHECK(run.at("first_step") == 10);
  CHECK(run.at("error").at("u") < 1e-5);
}

TEST_CASE("a restart that cannot be made says why in one message, and changes nothing") {
  const Runs here;
  here.check_refused("out", {"--restart"}, "no checkpoint here");
  CHECK_FALSE(exists(here.out));
  here.check_refused("out", {"--restart", "--set", "output={}"}, "no output folder");

  here.run("whole", 20);
  here.run("out", 20);
  here.check_refused("out", {}, "--restart");
  const std::string restart = "--restart=out/checkpoint-00000010.h5";
  here.check_refused("out", {restart, "--overwrite", "--set", "mesh.box.cells=[9]"},
                     "8 elements in 1-D there, and 9");
  here.check_refused("out", {restart, "--set", "equation.fields=['u', 'v']", "--set", "initial.v=0"},
                     "the fields 'u', but this run has 'u', 'v'");
  here.check_refused("out", {"--restart=absent.h5"}, "absent.h5: cannot read");

  std::string bytes = contents(here.out / "checkpoint-00000020.h5");
  here.write("cut.h5", bytes.substr(0, bytes.size() / 2));
  here.check_refused("out", {"--restart=cut.h5"}, "damaged: truncated file");
  ++bytes.at(bytes.rfind("OHDR") + 12);  // In the header of an HDF5 object.
  here.write("changed.h5", bytes);
  here.check_refused("out", {"--restart=changed.h5"}, "checksum");
  check_same_results(here.out, here.whole);
}

TEST_CASE("a run may keep only its newest checkpoints, unless it reads one as data") {
  const Runs here;
  here.run("whole", 40);
  here.run("out", 30, {"--set", "output.keep_checkpoints=2"});
  CHECK(Results(here.out).checkpoints.size() == 2);
  here.check_refused("out",
                     {"--restart", "--set", "output.keep_checkpoints=2", "--set", "equation.rhs.u=old",
                      "--set", "data.old={file = 'out/checkpoint-00000020.h5', name = 'u'}"},
                     "takes data from this file");
  here.run("out", 40, {"--restart", "--set", "output.keep_checkpoints=1"});
  CHECK(Results(here.out).checkpoints.size() == 1);
  check_same_results(here.out, here.whole);
}

TEST_CASE("the log tells why a run failed, until a restart gets past it") {
  const Runs here;
  const auto warnings = [&] {
    return here.opflow({"log", "out/log.sqlite", "--json"}).json().at("warnings");
  };
  CHECK(here.attempt("out", 20, {"--set", "equation.rhs.u=sqrt(0.029 - t)"}).status == 1);
  const nlohmann::json found = warnings();
  REQUIRE(found.size() == 1);
  CHECK_THAT(found[0].at("message").get<std::string>(), says("step 15") && says("NaN"));
  CHECK(here.run("out", 20, {"--restart"}).at("first_step") == 10);
  CHECK_THAT(warnings().dump(), !says("NaN") && says("equation.rhs.u = sqrt(0.029 - t) is gone"));
  CHECK(here.opflow({"log", "out/superseded-1", "--json"}).json().at("warnings") == found);
}

TEST_CASE("a damaged log stops a restart with advice that works") {
  const Runs here;
  here.run("out", 10);
  here.write("out/log.sqlite", "scrambled");
  here.check_refused("out", {"--restart"}, "move it away");
  fs::rename(here.out / "log.sqlite", here.out / "damaged");
  CHECK(here.run("out", 20, {"--restart"}).at("first_step") == 10);
}
