#include <opflow/solver/stepping/stepper.hpp>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/graph.hpp>

#include "probes.hpp"
#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using Times = std::vector<double>;

/// Integrates du/dt = 1 from 0, so that u is the sum of the steps, and notes what an observer sees.
struct Clock {
  void advance(const StepSize& size, Until until, std::optional<double> every = {}) {
    const Observer observer{.on_output = [&](const State& now) { outputs.push_back(now.time()); },
                            .every = every,
                            .on_step = [&](const StepRecord& record) { steps.push_back(record.dt); }};
    report = Stepper(rk4(), {{"u", 1}}, size).advance(state, until, {observer});
    CHECK(value_in(state, maximum(input("u"))) == Approx(state.time()).epsilon(1e-12));
  }

  State state{{periodic_box(1, 1), 1, on_host()}, {{"u", 0}}};
  RunReport report;
  Times outputs, steps;
};

}  // namespace

TEST_CASE("upwind advection converges at order p + 1, with inflow that depends on time") {
  const int d = GENERATE(1, 2, 3), p = GENERATE(1, 2, 3);
  CAPTURE(d, p);
  const Expr exact = sin(dot(position(d), stack(std::vector<Expr>(d, 1.0))) - d * t());
  ConservationLaw law = advection(d);
  law.boundaries = {{"default", {{"u", exact}}}};
  const auto error = [&](int cells) {
    State state({box_mesh({.cells = std::vector(d, cells)}), p, on_host()}, {{"u", exact}});
    Stepper(lsrk4(), right_hand_side(law), 0.02 / cells).advance(state, 0.25);
    return value_in(state, norm(input("u") - exact));
  };
  // On meshes this coarse, the error of the initial interpolant still moves the rate a little.
  const int cells = d == 3 ? 2 : 6;
  CHECK(std::log2(error(cells) / error(2 * cells)) > p + 0.7);
}

TEST_CASE("one period of advection returns the start, even with one cell across") {
  const auto [cells, tolerance] = GENERATE(std::pair(1, 2e-2), std::pair(3, 1e-5));
  const Expr start = 1 + sin(2 * pi() * x()) * cos(2 * pi() * y()), u = input("u");
  ConservationLaw law = advection(2);
  law.boundaries = {};
  State state({periodic_box(2, cells), 8, on_host()}, {{"u", start}});
  const double total = value_in(state, integral(u));
  Stepper(lsrk4(), right_hand_side(law), AutomaticStep{law.wave_speed}).advance(state, 1.0);
  CHECK(value_in(state, norm(u - start)) < tolerance);
  CHECK(value_in(state, integral(u)) == Approx(total).epsilon(1e-13));
}

TEST_CASE("Euler's equations conserve mass, momentum and energy on a periodic mesh") {
  const int d = GENERATE(1, 2, 3);
  const Discretization dg(periodic_box(d, 2), 2, on_host());
  State state(dg, {{"rho", 1 + input("a") / 8}, {"m", input("b") / 4}, {"energy", 3 - input("a") / 4}},
              {{"a", noise(dg)}, {"b", noise(dg, Shape{d}, 2)}});
  const State start = state;
  const ConservationLaw law = euler(d);
  Stepper(ssprk3(), right_hand_side(law), AutomaticStep{law.wave_speed}).advance(state, Steps{20});
  for (const auto& [name, shape] : state.fields()) {
    const Operator total{{"total", integral(input(name))}};
    CHECK(distance(state.evaluate(total).at("total").values(), start.evaluate(total).at("total").values()) <
          1e-13);
    CHECK(distance(state[name].values(), start[name].values()) > 0.01);
  }
}

TEST_CASE("a flux given outright on a boundary is what crosses it") {
  ConservationLaw law = advection(2);
  law.boundaries = {{"xmin", {}}, {"default", {}}};
  law.boundary_flux = {{"xmin", {{"u", -6 * y()}}}, {"default", {{"u", 0}}}};
  State state({rough_box(2, 2), 2, on_host()}, {{"u", 0}});
  Stepper(rk4(), right_hand_side(law), 0.005).advance(state, 0.1);
  CHECK(value_in(state, integral(input("u"))) == Approx(0.3).epsilon(1e-12));
}

TEST_CASE("fixed steps land on the end") {
  Clock clock;
  SECTION("without a sliver") {
    clock.advance(0.1, 1.0, 5.0);
    CHECK(clock.report.steps == 10);
  }
  SECTION("with a shorter last step") {
    clock.advance(0.3, 1.0);
    CHECK(distance(clock.steps, {0, 0.3, 0.3, 0.3, 0.1}) < 1e-15);
  }
  CHECK(clock.outputs == Times{0, 1});
  clock.advance(0.1, 1.0);
  CHECK(clock.report.steps == 0);
}

TEST_CASE("output does not drift, and only an automatic step is shortened for it") {
  Clock clock;
  Times multiples;
  for (int k = 0; k <= 30; ++k) multiples.push_back(k * 0.1);
  SECTION("automatic") {
    clock.advance(AutomaticStep{20.0}, 3.0, 0.1);
    CHECK(clock.outputs == multiples);
    CHECK(*std::min_element(clock.steps.begin() + 1, clock.steps.end()) > 1e-3);
  }
  SECTION("fixed, dividing the interval") {
    clock.advance(0.01, 3.0, 0.1);
    CHECK(distance(clock.outputs, multiples) < 1e-15);
  }
  SECTION("fixed, not dividing it") {
    clock.advance(0.375, Steps{7}, 1.0);
    CHECK(clock.outputs == Times{0, 1.125, 2.25, 2.625});
  }
}

TEST_CASE("a run in two parts has the bits of a run in one") {
  State whole({rough_box(1, 4), 3, on_host()}, {{"u", sin(x())}}), parts = whole;
  ConservationLaw law = advection(1);
  law.boundaries = {{"default", {{"u", sin(t())}}}};
  Stepper stepper(lsrk4(), right_hand_side(law), 0.003);
  stepper.advance(whole, Steps{20});
  stepper.advance(parts, Steps{10});
  CHECK(stepper.advance(parts, Steps{20}).steps == 10);
  CHECK(parts.time() == whole.time());
  CHECK(parts["u"].values() == whole["u"].values());
}

TEST_CASE("monitors come in order, at the start, every so often and at the end") {
  State state({periodic_box(1, 2), 1, on_host()}, {{"u", 1}});
  Times steps, monitored;
  const Observer observer{.on_step =
                              [&](const StepRecord& record) {
                                steps.push_back(static_cast<double>(record.step));
                                monitored.insert(monitored.end(), record.monitors.begin(),
                                                 record.monitors.end());
                              },
                          .monitors = {{"u", integral(input("u"))}, {"ct", input("c") * t()}},
                          .monitor_every = 3};
  Stepper(ssprk3(), {{"u", input("c")}}, 0.5, {{"c", 2}}).advance(state, Steps{7}, {observer});
  CHECK(steps == Times{0, 1, 2, 3, 4, 5, 6, 7});
  CHECK(distance(monitored, {1, 0, 4, 3, 7, 6, 8, 7}) < 1e-14);
}

TEST_CASE("one NaN stops the run, with step, time and field named, before any output of it") {
  for (const DiscretizationOptions& options : backends()) {
    CAPTURE(options.device.name());
    State state({periodic_box(1, 100), 1, options}, {{"p", 0}, {"v", stack({0, 0})}, {"w", 0}});
    const Operator rates{{"p", 1}, {"v", stack({0, where(x() > 0.999 && t() > 0.6, NAN, 0)})}, {"w", 0}};
    Times outputs;
    bool ended = false;
    const Observer observer{.on_output = [&](const State& now) { outputs.push_back(now.time()); },
                            .every = 0.25,
                            .on_end = [&] { ended = true; }};
    CHECK_THROWS_WITH(Stepper(lsrk4(), rates, 0.25).advance(state, 100.0, {observer}),
                      says("step 3, t = 0.75") && says("the field 'v'\n"));
    CHECK(outputs == Times{0, 0.25, 0.5});
    CHECK(ended);
  }
}

TEST_CASE("an initial value that is not finite is named at step 0") {
  for (const DiscretizationOptions& options : backends())
    CHECK_THROWS_WITH(
        State({periodic_box(1, 4), 1, options}, {{"p", 1}, {"v", stack({0, sqrt(x() - 0.1)})}, {"w", x()}}),
        says("step 0, t = 0") && says("the field 'v'\n") && says("initial value"));
}

TEST_CASE("the nodes that opflow adds to a law cite none of its own lines") {
  const Expr u = input("u");
  const Operator rates = right_hand_side({.fields = {u}, .flux = {{"u", u}}, .wave_speed = Expr(1)});
  for (const Expr& e : postorder(values_of(rates.results())))
    CHECK_THAT(to_string(nearest_place(e)), says("stepper_test.cpp:") || !says(":"));
}

TEST_CASE("a flux on faces needs a field, and that field's flux") {
  const Expr u = input("u");
  CHECK_THROWS_WITH(right_hand_side({.fields = {u}, .numerical_flux = {{"u", 0}}}),
                    says("'u' has no flux") && says("give flux.u"));
  CHECK_THROWS_WITH(right_hand_side({.fields = {u}, .numerical_flux = {{"U", 0}}}), says("no field 'U'"));
  CHECK_THROWS_WITH(right_hand_side({.fields = {u}, .boundary_viscous_flux = {{"default", {{"u", 0}}}}}),
                    says("'u' has no viscous_flux"));
}

TEST_CASE("mistakes in a run are named before the first step") {
  State state({periodic_box(2, 1), 1, on_host()}, {{"u", 0}});
  const Expr u = input("u");
  const auto run = [&](const Operator& rates, const StepSize& size = 0.1, const Fields& arguments = {},
                       const Observer& observer = {}) {
    Stepper(rk4(), rates, size, arguments).advance(state, 1.0, {observer});
  };
  CHECK_THROWS_WITH(run({{"v", 0}}), says("a rate for 'v'") && says("'u'"));
  CHECK_THROWS_WITH(run({{"u", grad(u)}}), says("stepper_test.cpp:") && says("[2]") && !says("(state)"));
  CHECK_THROWS_WITH(run({{"u", jump(u)}}), says("stepper_test.cpp:") && says("lift"));
  CHECK_THROWS_WITH(run({{"u", input("c")}}), says("'c'") && says("hint"));
  CHECK_THROWS_WITH(run({{"u", u}}, 0.1, {{"u", 1}}), says("argument 'u'"));
  CHECK_THROWS_WITH(run({{"u", u}}, 0.0), says("the step size is 0"));
  CHECK_THROWS_WITH(run({{"u", u}}, AutomaticStep{1, NAN}), says("cfl is nan"));
  CHECK_THROWS_AS(run({{"u", u}}, AutomaticStep{grad(u)}), TypeError);

  CHECK_THROWS_WITH(run({{"u", u}}, AutomaticStep{sqrt(u - 1)}), says("t = 0:") && says("NaN"));
  CHECK_THROWS_WITH(
      run({{"u", u}}, 0.1, {}, {.on_step = [](const StepRecord&) {}, .monitors = {{"peak", u}}}),
      says("'peak' must be one number"));
  CHECK_THROWS_WITH(run(right_hand_side({.fields = {u}, .flux = {{"u", stack({u, u})}}})),
                    says("needs a wave speed"));
  CHECK_THROWS_WITH(find_method("lsrk"), says("'lsrk4'"));
  CHECK(state.step() == 0);
}
