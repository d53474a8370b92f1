// What a run does to the files that it finds in its folder.
#include <opflow/core/base/files.hpp>

#include "cases.hpp"
#include "ramp.hpp"

using namespace opflow;
using namespace opflow::test;
namespace fs = std::filesystem;

TEST_CASE("files of the user's stay, however much their names look like a run's") {
  const RampFolder out;
  out.run();
  const std::string frame = read_file(out / "solution-00001.vtu"),
                    saved = read_file(out / "checkpoint-00000004.h5");
  fs::create_directory(out / "solution-3");
  fs::create_directory(out / "solution-00005");
  const std::map<std::string, std::string> own{
      {"solution-2024.vtu", frame},           {"solution-20240101.vtu", frame},
      {"solution-00003.vtu", "<VTKFile/>"},   {"solution-3/rank1.vtu", frame},
      {"solution-00005/rank1.vtu", "mine"},   {"solution.pvd.download.part", "mine"},
      {"solution.pvd.20240101.part", "mine"}, {"checkpoint-20240101.h5", saved},
      {"checkpoint-00000999.h5", "mine"}};
  for (const auto& [name, contents] : own) out.write(name, contents);
  const auto check_kept = [&] {
    for (const auto& [name, contents] : own) CHECK((read_file(out / name) == contents));
  };

  const Overrides longer{"time.end=3", "output.keep_checkpoints=1"};
  CHECK(out.run(longer, {.restart = ""}).steps == 8);
  check_kept();
  CHECK(out.frames() == 7);
  out.run(longer, {.overwrite = true});
  check_kept();
  out.run({"time.end=0"}, {.overwrite = true});
  check_kept();
  CHECK(out.contents().size() == own.size() + 2 + 4);  // Their folders, and one of each kind of output.

  for (const char* name : {"solution.pvd", "solution-00000.vtu", "checkpoint-00000000.h5", "log.sqlite"})
    fs::remove(out / name);
  out.run();
  check_kept();
}

TEST_CASE("a file that has a name which the run needs is set aside, unless it is a run's") {
  const RampFolder out;
  const std::string name =
      GENERATE("solution.pvd", "log.sqlite", "log-rank1.sqlite", "checkpoint-00000002.h5");
  out.write(name, "mine");
  out.run({}, {.overwrite = true});
  CHECK(read_file(out / "superseded-1" / name) == "mine");
  CHECK(out.run({"time.end=2"}, {.restart = ""}).steps == 4);
}

TEST_CASE("a restart that is refused changes nothing") {
  const RampFolder out;
  out.run();
  out.write("solution.pvd.c123abcd.part", "a killed run's");
  Overrides keys;
  std::string cause = "move it away";
  SECTION("for its list") { out.write("solution.pvd", "<VTKFile"); }
  SECTION("for its log") { out.write("log.sqlite", "scrambled"); }
  SECTION("for the last page of its log") {
    std::string log = read_file(out / "log.sqlite");
    out.write("log.sqlite", log.replace(log.size() - 4096, 4096, 4096, 'x'));
  }
  SECTION("for another rank's log") { out.write("log-rank1.sqlite", "scrambled"); }
  SECTION("for a monitor") {
    keys = {"monitor={Total = 'integral(u)'}"};
    cause = "clashes with the log's 'total'";
  }
  SECTION("for an interval") {
    keys = {"output.every=1e-12"};
    cause = "far shorter than any step";
  }
  const auto before = out.contents();
  for (const bool overwrite : {false, true}) {
    CHECK_THROWS_WITH(out.run(keys, {overwrite, out / "checkpoint-00000002.h5"}), says(cause));
    CHECK((out.contents() == before));
  }
}

TEST_CASE("a refused run leaves no new folder") {
  const RampFolder out;
  CHECK_THROWS_AS(out.run({"output.directory=" + (out / "a/b/").string()}, {.restart = "absent.h5"}),
                  InputError);
  CHECK(fs::is_empty(out.path()));
}

TEST_CASE("rows and frames beyond the newest checkpoint are set aside") {
  const RampFolder out;
  out.run();
  const std::string list = read_file(out / "solution.pvd");
  fs::rename(out / "checkpoint-00000004.h5", out / "best.h5");
  out.run({"time.end=0.75"}, {.overwrite = GENERATE(false, true), .restart = ""});
  CHECK(LogReader(out.path()).query("total").data.size() == 4);
  CHECK(LogReader(out / "superseded-1").query("total").data.size() == 5);
  CHECK(read_file(out / "superseded-1/solution.pvd") == list);
  CHECK(exists(out / "superseded-1/solution-00002.vtu"));

  out.run({}, {.restart = ""});
  CHECK_FALSE(exists(out / "superseded-2"));
}

TEST_CASE("a damaged checkpoint is refused, and set aside by a restart from an earlier one") {
  const RampFolder out;
  out.run();
  out.write("checkpoint-00000004.h5", "scrambled");
  CHECK_THROWS_WITH(out.run({}, {.restart = ""}), says("checkpoint-00000004.h5") && says("damaged"));
  out.run({"time.end=0.75"}, {.overwrite = true, .restart = out / "checkpoint-00000002.h5"});
  CHECK(read_file(out / "superseded-1/checkpoint-00000004.h5") == "scrambled");
  CHECK(out.run({}, {.restart = ""}).steps == 1);
}

TEST_CASE("an interval that would fill the disk is refused, and a short one is not") {
  const RampFolder out;
  const std::string key = GENERATE("output.every", "output.checkpoint_every");
  const std::string automatic = "time={end = 1, cfl = 0.5}",
                    adaptive = "time={end = 1, stepper = 'bs32', tolerance = 1e-6}";
  for (const Overrides& keys : std::vector<Overrides>{{key + "=1e-300"},
                                                      {key + "=1e-9"},
                                                      {automatic, key + "=1e-7"},
                                                      {adaptive, key + "=1e-9"},
                                                      {automatic, "time.steps=5", key + "=1e-300"}}) {
    CHECK_THROWS_WITH(out.run(keys), says(key) && says("hint: "));
    CHECK(fs::is_empty(out.path()));
  }
  CHECK(out.run({key + "=1e-3"}).steps == 4);
  CHECK(out.run({automatic, "time.end=3e-9", key + "=1e-9"}, {.overwrite = true}).steps == 3);
}

TEST_CASE("a name that XML cannot hold is refused where it is written") {
  for (const std::string code : {"FFFF", "FFFE", "0001"})
    check_refused(kWave + "[output.fields]\n\"a\\u" + code + "\" = 'p'\n", {}, {"wave.toml:28", "XML"});
}

TEST_CASE("a solve that fails leaves its residuals and its error, and no earlier output suffers") {
  const RampFolder out;
  const Overrides steady{"steady={}", "equation.rhs.u=1 - (1 + 9 * x) * u",
                         "output={directory = '" + out.path().string() + "'}"};
  Overrides hasty = steady;
  hasty.emplace_back("steady={max_iterations = 2, preconditioner = 'none'}");
  const auto check_log = [](const fs::path& folder) {
    const LogReader log(folder);
    CHECK(log.query("residual").data.size() == 3);
    CHECK_THAT(log.warnings().back().message, says("did not converge in 2 iterations"));
  };
  CHECK_THROWS_AS(out.run(hasty), RunError);
  check_log(out.path());
  out.run(steady);
  check_log(out / "superseded-1");

  const std::string solved = read_file(out / "log.sqlite");
  CHECK_THROWS_AS(out.run(hasty, {.overwrite = true}), RunError);
  check_log(out / "failed-1");
  CHECK((read_file(out / "log.sqlite") == solved && out.frames() == 1));
}
