// A restart with another case than the one that wrote its checkpoint.
#include "ramp.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using Rows = std::vector<std::pair<std::int64_t, double>>;

std::string said_by_restart(const RampFolder& out, const Overrides& keys,
                            const std::filesystem::path& from = {}, const std::string& text = kRamp) {
  WarningInbox inbox;
  inbox.take();
  out.run(keys, {.restart = from}, text);
  std::string all;
  for (const Warning& warning : inbox.take()) all += warning.message;
  return all;
}

}  // namespace

TEST_CASE("a restart refuses a change that can have no effect") {
  const auto [keys, cause] = GENERATE(table<Overrides, std::string>({
      {{"parameters.c=2"}, "parameters.c changes from 1 to 2, which can have no effect: the run has reached"},
      {{"equation.rhs.u=-c * u"}, "equation.rhs.u"},
      {{"mesh.box.periodic=true"}, "mesh.periodic changes from none"},
      {{"time.dt=0.125"}, "time.dt"},
      {{"after_stage.u=u / 2"}, "after_stage.u = u / 2 is new"},
      {{"output.fields.v=2 * u"}, "output.fields.v"},
      {{"time.end=2", "initial.u=0"},
       "initial.u changes from start to 0, which can have no effect: it bears"},
      {{"time.end=2", "let.start=x"}, "let.start"},
      {{"time.end=2", "parameters.slope=4"}, "parameters.slope"},
      {{"time.end=0.9"}, "--set time.end: "},
      {{"time.steps=3"}, "step 4, t = 1, which is past this end"},
  }));
  const RampFolder out;
  out.run();
  const auto before = out.contents();
  CHECK_THROWS_WITH(out.run(keys, {.restart = ""}), says(cause) && says("hint: "));
  CHECK((out.contents() == before));
}

TEST_CASE("a restart says what it changes, and nothing of a longer run or another spelling") {
  const RampFolder out;
  out.run();
  CHECK(said_by_restart(out, {"time.steps=4", "parameters.c=1.0", "let.start=slope*x", "output.every=1"})
            .empty());
  CHECK_THAT(said_by_restart(out, {"monitor={peak = 'maximum(u)'}"}),
             says("monitor.peak = maximum(u) is new") && says("monitor.total = integral(u) is gone"));
  CHECK(LogReader(out.path()).query("peak - total").data.at(0).second == Approx(1.5));

  const Overrides changed{"parameters.c=2", "mesh.box.periodic=true", "time.end=2"};
  CHECK_THAT(said_by_restart(out, changed),
             says("from step 4 on") && says("parameters.c changes from 1 to 2") && says("xmax, xmin"));
  CHECK(said_by_restart(out, changed).empty());
}

TEST_CASE("another case may start from a checkpoint, whatever its own initial values") {
  const RampFolder first, second;
  first.run();
  const std::string other = std::string(kRamp).replace(kRamp.find("\"start\""), 7, "0");
  CHECK_THAT(said_by_restart(second, {"time.end=2"}, first.path(), other),
             says("initial.u changes from start to 0, to no effect"));
  CHECK(said_by_restart(second, {"time.end=3"}, {}, other).empty());
}

TEST_CASE("the log keeps the parameters that held at each step, also after going back") {
  const RampFolder out;
  const auto check_log = [&](const Rows& values) {
    const LogReader log(out.path());
    CHECK(log.query("c").data == values);
    const Rows total = log.query("total").data, fall = log.query("c * dt").data;
    REQUIRE(total.size() == fall.size() + 1);
    for (const auto& [step, value] : fall)
      CHECK(total.at(step).second - total.at(step + 1).second == Approx(value));
  };
  out.run();
  out.run({"parameters.c=2", "time.end=2"}, {.restart = ""});
  out.run({"parameters.c=5", "time.end=3"}, {.restart = ""});
  check_log({{0, 1}, {4, 2}, {8, 5}});
  out.run({"parameters.c=2", "time.end=3"}, {.restart = out / "checkpoint-00000008.h5"});
  check_log({{0, 1}, {4, 2}});
  out.run({"parameters.c=7"}, {.restart = out / "checkpoint-00000002.h5"});
  check_log({{0, 1}, {2, 7}});
}

TEST_CASE("a data file is known by its contents") {
  const RampFolder source, out;
  source.run();
  const auto reading = [&](const std::string& file) -> Overrides {
    return {"data.f={name = 'u', file = '" + (source / file).string() + "'}", "equation.rhs.u=c * f"};
  };
  out.run(reading("checkpoint-00000002.h5"));
  rename(source / "checkpoint-00000002.h5", source / "moved.h5");
  CHECK(said_by_restart(out, reading("moved.h5")).empty());
  rename(source / "checkpoint-00000004.h5", source / "moved.h5");
  CHECK_THROWS_WITH(said_by_restart(out, reading("moved.h5")), says("data.f changes"));
}
