// Receivers through a kill, and opflow sample.
#include <csignal>
#include <numbers>

#include "results.hpp"
#include "support/datasets.hpp"

using namespace opflow::test;

TEST_CASE("receivers that were killed continue as if they had not been") {
  const Workspace here;
  const auto run = [&](const std::string& folder, int steps, std::vector<std::string> more = {}) {
    more.insert(more.end(),
                {"--set", "receivers.r={from = 0, to = 1, count = 40, record = 'u^2', every = 0.0013}"});
    return recorded_run(folder, steps, more);
  };
  const auto recorded = [&](const std::string& folder) {
    return read_dataset(here.path() / folder / "receivers-r.h5", "values");
  };
  Process process(here.path(), run("out", kEndless));
  await_checkpoint(process, here.path() / "out", 20);
  process.send(SIGKILL);
  process.wait();
  CHECK(recorded("out").extents[0] > 20);

  const int steps = Results(here.path() / "out").newest_step() + 12;
  REQUIRE(Process(here.path(), run("whole", steps)).wait().status == 0);
  for (const char* restart : {"--restart", "--restart=out/checkpoint-00000010.h5"}) {
    REQUIRE(Process(here.path(), run("out", steps, {restart})).wait().status == 0);
    CHECK((recorded("out").values == recorded("whole").values));
  }
}

TEST_CASE("opflow sample evaluates an expression of a checkpoint at points") {
  const Workspace here;
  const auto sample = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"sample", "case.toml", "--device", "host", "--set", "output.directory=out"});
    return here.opflow(words);
  };
  CHECK_THAT(sample({"u", "--at", "0.5"}).err, says("no checkpoint here to sample"));
  REQUIRE(Process(here.path(), recorded_run("out", 20)).wait().status == 0);

  CHECK_THAT(sample({"+u", "--at", "0.5"}).out, says("x,'+u\n"));  // No formula, for a spreadsheet.
  const auto line =
      sample({"[u - 2 * speed, t]", "--from", "0", "--to", "1", "--count", "11", "--json"}).json();
  CHECK(line.at("step") == 20);
  REQUIRE(line.at("values").size() == 11);
  for (int i = 0; i <= 10; ++i)
    CHECK(line.at("values")[i][0].get<double>() ==
          Approx(std::sin(2 * std::numbers::pi * (i / 10.0 - 0.04))).margin(1e-5));

  here.write("gauges.csv", "name;x\nwest;0,25\neast;1,5\n");
  CHECK_THAT(sample({"u", "--points", "gauges.csv"}).err,
             says("gauges.csv, row 3: the point 'east' at (1.5) is outside"));
  here.write("gauges.csv", "name;x\nwest;0,25\n");
  CHECK_THAT(sample({"u", "--points", "gauges.csv", "--checkpoint", "out/checkpoint-00000000.h5"}).out,
             says("name,x,u\nwest,0.25,3\n") || says("name,x,u\nwest,0.25,3.00000000000") ||
                 says("name,x,u\nwest,0.25,2.99999999999"));
}
