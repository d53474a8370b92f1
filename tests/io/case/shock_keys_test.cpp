// The keys that set up shock capturing.
#include <opflow/core/expr/graph.hpp>

#include "cases.hpp"

namespace opflow::test {

TEST_CASE("the keys of shock capturing reach the law") {
  CHECK(load(kWave).law.shock_capturing == ShockCapturing::Automatic);
  const auto [text, setting] =
      GENERATE(table<std::string, ShockCapturing>({{"'automatic'", ShockCapturing::Automatic},
                                                   {"true", ShockCapturing::Always},
                                                   {"false", ShockCapturing::Never}}));
  const ConservationLaw law =
      load(kWave, {"equation.shock_capturing=" + text, "equation.shock_indicator=p + 2",
                   "equation.positive=['p + 1', '1 - p']"})
          .law;
  CHECK(law.shock_capturing == setting);
  CHECK(abbreviate(*law.shock_indicator) == "p + 2");
  REQUIRE(law.positive.size() == 2);
  CHECK(abbreviate(law.positive[1]) == "1 - p");
}

TEST_CASE("mistakes in the keys of shock capturing are refused at their line") {
  const auto check_key = [](const std::string& line, const std::string& cause) {
    check_edit("wave_speed = \"c\"", "wave_speed = \"c\"\n" + line, {"wave.toml:16", cause});
  };
  check_key("shock_capturing = 'true'", R"("automatic", true or false)");
  check_key("shock_capturing = 1", R"("automatic", true or false)");
  check_key("shock_indicator = 'c * x'", "must depend on the fields");
  check_key("shock_indicator = 'jump(p)'", "at each node");
  check_key("shock_indicator = 'integral(p)'", "at each node");
  check_key("shock_indicator = 'q'", "unknown name 'q'");
  check_key("positive = 'p'", "in brackets");
  check_key("positive = ['p', 'u']", "several components");
  check_key("positive = ['p < 1']", "is a condition");
  check_key("positive = ['p - div(u)']", "at one point");
  check_key("positive = [1]", "must depend on the fields");
}

TEST_CASE("keys of shock capturing that have no effect draw a warning") {
  CHECK_THAT(warnings_of(kWave, {"equation.shock_capturing=false", "equation.positive=['p']"}),
             says("equation.positive") && says("is off"));
  CHECK_THAT(
      warnings_of(kWave, {"equation={fields = ['p', 'u[2]'], rhs.p = '-c * p', shock_indicator = 'p'}"}),
      says("equation.shock_indicator") && says("no flux"));
  CHECK(warnings_of(kWave, {"equation.shock_capturing=true", "equation.positive=['p']"}).empty());
  CHECK(warnings_of(kWave, {"equation.shock_capturing=false"}).empty());
}

}  // namespace opflow::test
