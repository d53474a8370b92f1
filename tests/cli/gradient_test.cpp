// opflow gradient.
#include "results.hpp"

using namespace opflow::test;

namespace {

/// With the total c x exp(-a t) / 2, as the tests below use it.
const std::string kDecay = R"toml(
mesh = { box = { cells = [4] }, order = 2 }
parameters = { a = 0.5, c = 3, place = 0.3, idle = 1 }
let.k = 2
equation = { fields = ["u"], rhs.u = "-a * u" }
initial.u = "c * x"
time = { dt = 0.05, end = 1 }
receivers.r = { points = [0.25, 1], record = "u", every = 0.13 }
output.directory = "out"
gradient = { objective = "integral(u)", of = ["a", "initial.u", "c"] }
)toml";

Outcome decay(const Workspace& here, const std::string& command,
              const std::vector<std::string>& overrides = {},
              const std::vector<std::string>& options = {"--overwrite"}) {
  here.write("decay.toml", kDecay);
  std::vector<std::string> words{command, "decay.toml", "--json", "--device", "host"};
  for (const std::string& assignment : overrides) words.insert(words.end(), {"--set", assignment});
  words.insert(words.end(), options.begin(), options.end());
  return here.opflow(words);
}

}  // namespace

TEST_CASE("gradient gives a number for each parameter, and a field that another case can read") {
  const Workspace here;
  const double left = std::exp(-0.5);
  const auto found = decay(here, "gradient", {}, {"--check"}).json();
  CHECK(found.at("objective").get<double>() == Approx(1.5 * left).epsilon(1e-8));
  CHECK(found.at("gradient").at("a").get<double>() == Approx(-1.5 * left).epsilon(1e-7));
  CHECK(found.at("gradient").at("c").get<double>() == Approx(0.5 * left).epsilon(1e-8));
  CHECK(found.at("gradient").at("initial.u").get<double>() == Approx(left).epsilon(1e-8));
  CHECK(found.at("check").at("a").at("order").get<double>() == Approx(2).margin(0.05));
  CHECK(found.at("check").at("c").at("order").is_null());
  CHECK(std::filesystem::exists(here.path() / "out/gradient/solution.pvd"));

  const std::string data = "data.g={file = 'out/gradient/gradient.h5', name = 'initial.u'}";
  const auto next = decay(here, "run", {data, "monitor.m=integral(x * g)"}).json();
  CHECK(next.at("monitor").at("m").get<double>() == Approx(left / 2).epsilon(1e-8));
  CHECK_THAT(decay(here, "gradient", {}, {}).err, says("--overwrite"));
  CHECK_THAT(decay(here, "gradient", {data}).err, says("takes data from this file"));

  // The total falls by a for a rise of the data, where those are the rate.
  const auto by_data =
      decay(here, "gradient", {data, "equation.rhs.u=-a * g", "gradient.of=g", "output.directory=other"})
          .json();
  CHECK(by_data.at("gradient").at("g").get<double>() == Approx(0.5).epsilon(1e-12));
}

TEST_CASE("the misfit of receivers vanishes for the case that made them") {
  const Workspace here;
  const std::vector<std::string> misfit{
      "gradient={observed.r = 'out/receivers-r.h5', of = ['c']}",
  };
  REQUIRE(decay(here, "run", misfit).status == 0);
  CHECK(decay(here, "gradient", misfit).json().at("objective").get<double>() < 1e-28);

  double squares = 0;
  for (int row = 0; row <= 7; ++row) squares += (0.25 * 0.25 + 1) * std::exp(-0.13 * row);
  const auto found = decay(here, "gradient", {misfit[0], "parameters.c=5"}).json();
  CHECK(found.at("objective").get<double>() == Approx(2 * squares).epsilon(1e-3));
  CHECK(found.at("gradient").at("c").get<double>() == Approx(2 * squares).epsilon(1e-3));

  CHECK_THAT(decay(here, "gradient", {misfit[0], "time.end=0.5"}).err, says("do not count"));
  CHECK_THAT(decay(here, "gradient", {misfit[0], "receivers.r.record=2 * u"}).err,
             says("another expression than '2 * u'"));
  CHECK_THAT(decay(here, "gradient", {misfit[0], "receivers.r.points=[0.3, 1]"}).err,
             says("its point 1 is (0.25)"));
  CHECK_THAT(decay(here, "gradient", {misfit[0], "receivers.r.record=[u, u]"}).err, says("need (8, 2, 2)"));
}

TEST_CASE("a gradient that cannot be right is refused, with its key and a fix") {
  const Workspace here;
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{"gradient.of=['idle']"}, "does not depend on 'idle'"},
      {{"gradient.of=['k']"}, "move it from [let] to [parameters]"},
      {{"gradient.of=['u']"}, "write 'initial.u'"},
      {{"gradient.of=['place']", "source.s={at = 'place', u = 'place'}"}, "moves a point"},
      {{"gradient.objective=u"}, "one real number"},
      {{"gradient.objective=integral(mean_u)", "average={}"}, "gradient.running"},
      {{"gradient.observed.r=absent.h5"}, "missing"},
      {{"gradient.observed.line=absent.h5"}, "no [receivers.line]"},
      {{"gradient.memory=30"}, "a size with its unit"},
      {{"gradient.objectiv=1"}, "did you mean 'objective'"},
      {{"gradient={of = ['a']}"}, "there is no objective"}};
  for (const auto& [overrides, complaint] : mistakes) {
    const Outcome outcome = decay(here, "gradient", overrides);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, says(complaint) && says("gradient") && says("hint:"));
  }
  CHECK(decay(here, "run", {"gradient.objective=nonsense("}).status == 0);
  CHECK_THAT(here.opflow({"gradient", "case.toml"}).err, says("no [gradient] table"));
}

TEST_CASE("the check fails at a jump and not at a kink, and a terminal shows both sweeps") {
  const Workspace here;
  const auto check = [&](const std::string& objective) {
    return decay(here, "gradient", {"gradient={objective = '" + objective + "', of = 'a'}"}, {"--check"});
  };
  CHECK(check("abs(a - 0.5) + a").json().at("check").at("a").at("kink") == true);
  const Outcome jump = check("where(a > 0.5, 1, 0) + a");
  CHECK(jump.status == 1);
  CHECK_THAT(jump.err, says("fails the Taylor test"));

  const Outcome shown =
      Process(here.path(), {{"gradient", "decay.toml", "--device", "host"}, {}, true}).wait();
  CHECK_THAT(shown.err, says("0%  step 0") && says("0%  backward step 0"));
  CHECK_THAT(shown.out, says("20, and 0 repeated") && says("initial.u    6.0653"));
}
