#include <numbers>

#include <opflow/core/base/error.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "probes.hpp"
#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// One field u, the same everywhere, and what an observer sees of its run.
struct Ode {
  explicit Ode(double start) : state({periodic_box(1, 1), 1, on_host()}, {{"u", start}}) {}

  RunReport advance(const Method& method, const Expr& rate, const AdaptiveStep& step, Until until,
                    std::optional<double> every = {}) {
    return Stepper(method, {{"u", rate}}, step)
        .advance(state, until,
                 {{.on_output = [&](const State& now) { outputs.push_back(now.time()); },
                   .every = every,
                   .on_step = [&](const StepRecord& record) { steps.push_back(record.dt); }}});
  }
  double value() const { return state["u"].values()[0]; }

  State state;
  std::vector<double> outputs, steps;
};

Method heun_euler() { return runge_kutta({.a = {{1}}, .b = {0.5, 0.5}, .embedded = {1, 0}}); }

}  // namespace

TEST_CASE("the error follows the tolerance, and the number of steps its root") {
  const Expr u = input("u");
  const auto [method, root, tolerance] =
      GENERATE(table<Method, int, double>({{heun_euler(), 2, 1e-3},
                                           {bs32(), 3, 1e-5},
                                           {dopri5(), 5, 1e-9},
                                           {ark3({{"u", -input("u")}}), 3, 1e-5}}));
  CAPTURE(method.name());
  std::vector<double> steps;
  for (const double asked : {tolerance, tolerance / 32}) {
    Ode ode(1);
    const Expr rate = method.name() == "ark3" ? u + cos(t()) * u : cos(t()) * u;
    steps.push_back(static_cast<double>(ode.advance(method, rate, {asked}, 6.0).steps));
    CHECK(std::abs(ode.value() - std::exp(std::sin(6.0))) < 100 * asked);
  }
  CHECK(steps[1] / steps[0] == Approx(std::pow(32, 1.0 / root)).epsilon(0.2));
}

TEST_CASE("the last rate of a step is the next one's first, and rejected steps are counted") {
  const auto [method, stages] = GENERATE(table<Method, int>({{bs32(), 3}, {dopri5(), 6}, {heun_euler(), 2}}));
  int calls = 0;
  Ode ode(1);
  const RunReport report =
      ode.advance(method, -5 * counted(input("u"), calls), {.tolerance = 1e-3, .first = 1.0}, 1.0);
  CHECK(report.rejected_steps > 0);
  CHECK(report.rhs_evaluations == calls);
  CHECK(calls == 1 + stages * (report.steps + report.rejected_steps));
  CHECK(std::ssize(ode.steps) == report.steps + 1);
}

TEST_CASE("an adaptive step lands on output times, and keeps its length after each") {
  Ode plain(1), watched(1);
  const Expr rate = cos(t()) * input("u");
  const std::int64_t steps = plain.advance(bs32(), rate, {1e-6}, 3.0).steps;
  CHECK(watched.advance(bs32(), rate, {1e-6}, 3.0, 0.1).steps <= steps + 30);
  std::vector<double> multiples;
  for (int k = 0; k <= 30; ++k) multiples.push_back(k * 0.1);
  CHECK(watched.outputs == multiples);
}

TEST_CASE("a trial that meets a NaN is a rejection") {
  Ode ode(1);
  const RunReport report = ode.advance(dopri5(), -sqrt(input("u")), {.tolerance = 1e-8, .first = 100.0}, 1.9);
  CHECK(report.rejected_steps > 0);
  CHECK(ode.value() == Approx(0.05 * 0.05).margin(1e-6));
}

TEST_CASE("a step that vanishes is an error, and leaves the last good state") {
  const Expr u = input("u");
  Ode ode(1);
  SECTION("at a blow-up") {
    CHECK_THROWS_WITH(ode.advance(dopri5(), u * u, {1e-6}, 2.0), says("t = 1") && says("step has shrunk"));
  }
  SECTION("before a NaN") {
    CHECK_THROWS_WITH(ode.advance(bs32(), sqrt(0.5 - t()), {1e-6}, 2.0),
                      says("t = 0.5") && says("'u' gets a NaN"));
  }
  SECTION("at the start") {
    CHECK_THROWS_AS(ode.advance(bs32(), log(-u), {1e-6}, 2.0), RunError);
    CHECK(ode.state.step() == 0);
  }
  CHECK(std::isfinite(ode.value()));
}

TEST_CASE("adaptive steps find any scale of time and of values") {
  const Expr u = input("u");
  for (const double scale : {1e-15, 1e9}) {
    Ode ode(0);
    // It starts at rest, from where steps grow by a tenth until something changes.
    CHECK(ode.advance(dopri5(), sin(t() / scale) / scale, {1e-8}, 3 * scale).steps < (scale > 1 ? 300 : 60));
    CHECK(ode.value() == Approx(1 - std::cos(3.0)).epsilon(1e-6));
  }
  Ode tiny(1e-20);
  tiny.advance(dopri5(), -u, {.tolerance = 1e-8, .absolute_tolerance = 1e-30}, 5.0);
  CHECK(tiny.value() * 1e20 == Approx(std::exp(-5.0)).epsilon(1e-6));

  Ode resting(1);
  resting.advance(bs32(), 0, {1e-6}, Steps{500});
  CHECK(std::isfinite(resting.state.time()));
}

TEST_CASE("an automatic step can limit an adaptive one") {
  Ode ode(0);
  ode.advance(bs32(), 1, {.tolerance = 1e-3, .limit = AutomaticStep{10.0}}, 1.0);
  CHECK(std::ranges::max(ode.steps) == Approx(0.5 * 2.51 / 4.12 * 0.5 / 10));
}

TEST_CASE("without a wave speed, an adaptive step settles at the stability limit with few rejections") {
  const Expr exact = sin(2 * pi() * (x() - t()));
  for (const DiscretizationOptions& options : backends()) {
    CAPTURE(options.device.name());
    State state({periodic_box(1, 16), 4, options}, {{"u", exact}}), beyond = state;
    const ConservationLaw law = advection(1);
    const RunReport report = Stepper(bs32(), right_hand_side(law), AdaptiveStep{1e-4}).advance(state, 2.0);
    CHECK(report.rejected_steps < report.steps / 20);
    const Operator error{{"e", norm(input("u") - exact)}};
    CHECK(state.evaluate(error).at("e").value() < 1e-3);
    if (options.device.kind() != Device::Kind::Host) continue;
    Stepper longer(bs32(), right_hand_side(law), 1.05 * 2 / static_cast<double>(report.steps));
    CHECK_THROWS_WITH(longer.advance(beyond, 2.0), says("is unstable"));
  }
}

TEST_CASE("mistakes in an adaptive step are named") {
  CHECK_THROWS_WITH(Ode(1).advance(rk4(), 1, {1e-3}, 1.0), says("'rk4' has no error estimate"));
  CHECK_THROWS_WITH(Ode(1).advance(bs32(), 1, {0}, 1.0), says("the tolerance is 0"));
  CHECK_THROWS_WITH(Ode(1).advance(bs32(), 1, {1e-20}, 1.0), says("below the rounding of float64"));
  CHECK_THROWS_WITH(Ode(1).advance(bs32(), 1, {.tolerance = 1e-3, .limit = AutomaticStep{.cfl = 0}}, 1.0),
                    says("cfl is 0"));
}

TEST_CASE("a pulse that reaches a state at rest is seen in any unit of time") {
  const double unit = GENERATE(1e-9, 1.0, 1e6);
  State state(Discretization(rough_box(1, 1), 1, on_host()), {{"u", 0}});
  const Expr pulse = exp(-pow((t() / unit - 12) / 1.5, 2)) / (1.5 * unit);
  Stepper(dopri5(), {{"u", pulse}}, AdaptiveStep{1e-8}).advance(state, 100 * unit);
  CHECK(state["u"].values()[0] == Approx(std::sqrt(std::numbers::pi)).epsilon(1e-6));
}

TEST_CASE("each field meets the tolerance at its own scale, in the same steps at any scale") {
  const auto run = [](double small, double large) {
    State state({periodic_box(1, 1), 1, on_host()}, {{"a", small}, {"b", 0}, {"c", large}});
    const Operator rates{{"a", input("b")}, {"b", -input("a")}, {"c", -0.01 * input("c")}};
    const std::int64_t steps = Stepper(dopri5(), rates, AdaptiveStep{1e-6}).advance(state, 20.0).steps;
    CHECK(state["a"].values()[0] / small == Approx(std::cos(20.0)).margin(1e-4));
    return steps;
  };
  CHECK(run(0x1p-40, 0x1p30) == run(1, 1));
}

TEST_CASE("a state at rest, whose other field is only rounding, takes steps at the stability limit") {
  const Expr u = input("u");
  ConservationLaw law = acoustics(1);
  law.rhs = {{"u", 0.7}};
  State state({rough_box(1, 8), 3, on_host()}, {{"p", 3 + 0.7 * x()}, {"u", 0}});
  CHECK(Stepper(dopri5(), right_hand_side(law), AdaptiveStep{1e-6}).advance(state, 1.0).steps < 300);
  CHECK(value_in(state, maximum(abs(u))) < 1e-12);
}
