#include <cmath>
#include <fstream>
#include <numbers>

#include "program.hpp"

using namespace opflow::test;

namespace {

constexpr const char* kLog = "out/log.sqlite";

/// After 50 steps of 0.002. The mass is 2 throughout.
struct Logged : Workspace {
  Logged() {
    REQUIRE(opflow({"run", "case.toml", "--device=host", "--set", "output.directory=out"}).status == 0);
  }

  std::string plot(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"log", kLog, "--plot", "plot.svg"});
    const Outcome outcome = opflow(arguments);
    INFO(outcome.err);
    REQUIRE((outcome.status == 0 && outcome.out.empty()));
    std::ifstream file(path() / "plot.svg");
    return {std::istreambuf_iterator<char>(file), {}};
  }
};

/// The contents of the text elements, each followed by a bar.
std::string texts(const std::string& svg) {
  std::string all;
  for (auto end = svg.find("</text>"); end != std::string::npos; end = svg.find("</text>", end + 1)) {
    const auto start = svg.rfind('>', end) + 1;
    all += svg.substr(start, end - start) + "|";
  }
  return all;
}

}  // namespace

TEST_CASE("log lists quantities and constants, or prints an expression as a table, CSV or JSON") {
  const Logged folder;
  CHECK_THAT(folder.opflow({"log", kLog}).out,
             says("Simulated time") && says("integral(") && says("rank_count"));
  CHECK_THAT(folder.opflow({"log", kLog, "--csv"}).out, says("\nt_sim,s,max,Simulated time\n"));
  CHECK(folder.opflow({"log", "out", "mass"}).out.starts_with("step  integral(u)"));
  const auto listing = folder.opflow({"log", kLog, "--json"}).json();
  CHECK(listing["quantities"].back()["name"] == "mass");
  CHECK(listing["constants"]["schema_version"] == 4);

  folder.write("t_sim", "a file with the name of a quantity");
  CHECK(folder.opflow({"log", kLog, "t_sim"})
            .out.starts_with("step  Simulated time [s]\n   0  0\n   1  0.002\n"));
  CHECK(folder.opflow({"log", "--csv", "--against", "dt", kLog, "--", "-max(step, 1) / 3"})
            .out.starts_with("step,dt,\"'-max(step, 1) / 3\"\n0,0.002,-0.3333333333333333\n"));

  const auto rate = folder.opflow({"--json", "log", kLog, "step / t_sim.max"}).json();
  CHECK(rate["description"] == "step / t_sim.max");
  CHECK(rate["unit"] == "1/s");
  CHECK(rate["data"].size() == 50);
  CHECK(rate["data"][0] == nlohmann::json{1, 500.0});
  const auto unknown = folder.opflow({"log", kLog, "sqrt(-mass)", "--json", "--against", "dt"}).json();
  CHECK((unknown["unit"].is_null() && unknown["data"][0][1].is_null()));
  CHECK(unknown["data"].size() == unknown["against"]["data"].size());
}

TEST_CASE("a plot has labelled axes with round ticks, whatever the values") {
  const Logged folder;
  const std::string line = folder.plot({"t_sim"});
  CHECK(texts(line) == "0|10|20|30|40|50|0|0.02|0.04|0.06|0.08|0.10|t_sim|step|Simulated time [s]|");
  CHECK_THAT(line, says("points='76.0,424.0 ") && says(" 776.0,44.0 '"));  // From corner to corner.

  CHECK_THAT(texts(folder.plot({"10^-step", "--log-scale", "--against", "t_sim"})),
             says("0.10|1e-50|1e-40|1e-30|1e-20|1e-10|1|10^-step|Simulated time [s]|"));
  CHECK_THAT(texts(folder.plot({"1 + step * 1e-12"})), says("|1.00000000001|1.00000000002|"));
  CHECK_THAT(texts(folder.plot({"(step < 99) * 5"})), says("|5.0|") && says("(step &#60; 99) * 5"));
  CHECK_THAT(folder.plot({"t_init"}), says("<circle"));
  const std::string gap = folder.plot({"sqrt(abs(step - 25) - 5)"});
  CHECK(gap.find("<polyline") < gap.rfind("<polyline"));
  for (const char* extreme : {"0 * step", "1.7e308 * cos(step)", "5e-324 * step", "1 + 2e-16 * (step % 2)"})
    CHECK_THAT(folder.plot({extreme}), !says("nan") && !says("inf"));
}

TEST_CASE("several expressions share a table or a plot, each with the steps that it has") {
  const Logged folder;
  CHECK(folder.opflow({"log", kLog, "2 * step", "1 / step", "--csv", "--to", "0.004", "--against", "t_sim"})
            .out == "step,t_sim,2 * step,1 / step\n0,0,0,\n1,0.002,2,1\n2,0.004,4,0.5\n");
  const auto both =
      folder.opflow({"log", kLog, "mass", "t_sim", "--json", "--from", "0.05"}).json().at("queries");
  CHECK(both.at("mass").at("data").size() == 26);
  CHECK(both.at("t_sim").at("unit") == "s");

  const std::string plot = folder.plot({"t_sim", "3 * t_sim"});
  CHECK_THAT(texts(plot), says("|0.30|") && says("[s]|t_sim|3 * t_sim|"));
  CHECK_THAT(plot, says("#1f62b0") && says("#d55e00"));
}

TEST_CASE("means and frequencies go by the simulated time, however uneven the steps") {
  const Workspace folder;
  // The steps follow the speed, so they shrink to a fifth.
  folder.write("faster.toml", R"toml(
mesh = { box = { cells = [4], periodic = true }, order = 1 }
equation = { fields = ["u"], flux.u = "(1 + t) * u", wave_speed = "1 + t" }
initial.u = 1
time.end = 4
output.directory = "out"
)toml");
  REQUIRE(folder.opflow({"run", "faster.toml", "--device=host"}).status == 0);
  const auto figures = [&](const std::string& query, std::vector<std::string> options) {
    options.insert(options.begin(), {"log", "out", query, "--json"});
    return folder.opflow(options).json().at("queries").at(query);
  };
  const auto ramp = figures("t_sim", {"--mean", "--from", "1", "--to", "3.5"});
  CHECK(ramp.at("mean").get<double>() == Approx(2.25).epsilon(1e-12));
  CHECK(ramp.at("deviation").get<double>() == Approx(2.5 / std::sqrt(12)).epsilon(1e-3));
  CHECK(ramp.at("max").get<double>() == Approx(3.5));

  // Some ten periods, with an overtone, on a drift that is far larger.
  const auto tone =
      figures("100 + 5 * t_sim + 0.3 * sin(16.5 * t_sim + 1) + 0.2 * sin(33 * t_sim)", {"--frequency"});
  CHECK(tone.at("frequency").get<double>() == Approx(16.5 / (2 * std::numbers::pi)).epsilon(1e-4));
  CHECK(tone.at("amplitude").get<double>() == Approx(0.3).epsilon(1e-3));
  for (const char* steady : {"0 * step + 7", "t_sim", "exp(-t_sim)", "sqrt(1 - t_sim)"})
    CHECK(figures(steady, {"--frequency"}).at("frequency").is_null());
}

TEST_CASE("log names what is wrong with its arguments") {
  const Logged folder;
  const auto check = [&](std::vector<std::string> arguments, const std::string& cause, int status = 2) {
    arguments.insert(arguments.begin(), "log");
    const Outcome outcome = folder.opflow(arguments);
    CHECK(outcome.status == status);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, says(cause) && says("hint"));
  };
  check({}, "FILE");
  check({"."}, "log.sqlite: cannot read");
  check({kLog, "dt", "/", "t_step"}, "put quotes around");
  check({kLog, "dt", kLog}, "put the files first");
  check({kLog, "--mean"}, "no expression");
  check({kLog, "dt", "--from", "2", "--to", "1"}, "is empty");
  check({kLog, "dt", "--from", "2"}, "from t = 0 to 0.1");
  check({kLog, "dt", "--from", "2", "--mean"}, "from t = 0 to 0.1");
  check({kLog, "mass", "--against", "t"}, "'t_sim'");
  check({"case.toml", "dt"}, "not a database");
  check({kLog, "missing.sqlite"}, "missing.sqlite: cannot read");
  check({kLog, "mas"}, "did you mean 'mass'");
  check({kLog, "dt", "--csv", "--json"}, "--csv");
  check({kLog, "--plot", "a.svg"}, "no expression");
  check({kLog, "dt", "--plot", kLog}, "end it with .svg");
  check({kLog, "dt / 0", "--plot", "a.svg"}, "no finite value");
  check({kLog, "dt", "--plot", "nowhere/a.svg"}, "cannot write the plot", 1);
}
