// What every method promises: its order, its restart and its after_stage.
#include <opflow/core/base/error.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "probes.hpp"
#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

Discretization point(const DiscretizationOptions& options = on_host()) {
  return {periodic_box(1, 1), 1, options};
}

/// Nonlinear, coupled and dependent on time, with the solution u = 1 / (1 + t^2), v = cos(3 t).
struct Coupled {
  Expr u = input("u"), v = input("v");
  Expr exact_u = 1 / (1 + t() * t()), exact_v = cos(3 * t());
  Expr u_rate = -2 * t() * u * u + (v - exact_v), v_source = -3 * sin(3 * t()) + u * u - exact_u * exact_u;
  Expr relaxation = (1 + t()) * (exact_v - v);
  Operator rates{{"u", u_rate}, {"v", v_source + relaxation}};

  State start(const Discretization& dg = point()) const { return {dg, {{"u", exact_u}, {"v", exact_v}}}; }
  double error(const State& state) const { return value_in(state, norm(stack({u - exact_u, v - exact_v}))); }

  Method method(const std::string& name) const {
    if (name == "ark3")
      return ark3({{"v", relaxation}},
                  {.tolerance = 1e-12, .preconditioner = SolverOptions::Preconditioner::BlockJacobi});
    if (name == "kutta") return runge_kutta({.a = {{0.5}, {-1, 2}}, .b = {1.0 / 6, 2.0 / 3, 1.0 / 6}});
    if (name.starts_with("multirate")) return adams_bashforth(name.back() - '0', Multirate{{"v"}, 3});
    return find_method(name);
  }

  Stepper stepper(const Method& method, const StepSize& size) const {
    return {method, method.name() == "ark3" ? Operator{{"u", u_rate}, {"v", v_source}} : rates, size};
  }
};

/// What a checkpoint gives back: the values of the fields and of the history, on another discretization.
State restored(const State& state, const Coupled& problem) {
  State copy(point(), {{"u", problem.exact_u}, {"v", problem.exact_v}}, {}, state.time());
  const auto moved = [&](const Field& field) {
    return field.type().dtype ? copy.discretization().field(field.values(), field.type())
                              : Field(field.value());
  };
  StateAccess::packed(copy) = moved(StateAccess::packed(state));
  StateAccess::set_step(copy, state.step());
  for (const auto& [name, field] : StateAccess::history(state))
    StateAccess::history(copy).emplace(name, moved(field));
  return copy;
}

std::vector<double> bits(const State& state) { return StateAccess::packed(state).values(); }

}  // namespace

TEST_CASE("each method has its order, with equal steps and with steps that vary and are cut short") {
  const auto [name, order] = GENERATE(table<std::string, int>({{"lsrk4", 4},
                                                               {"rk4", 4},
                                                               {"ssprk3", 3},
                                                               {"ssprk104", 4},
                                                               {"bs32", 3},
                                                               {"dopri5", 5},
                                                               {"kutta", 3},
                                                               {"ab1", 1},
                                                               {"ab2", 2},
                                                               {"ab3", 3},
                                                               {"ab4", 4},
                                                               {"ab5", 5},
                                                               {"multirate2", 2},
                                                               {"multirate3", 3},
                                                               {"multirate4", 4},
                                                               {"ark3", 3}}));
  const bool varies = GENERATE(false, true);
  CAPTURE(name, varies);
  const Coupled problem;
  const Method method = problem.method(name);
  CHECK(method.order() == order);
  const auto error = [&](double dt) {
    State state = problem.start();
    Stepper stepper = problem.stepper(method, varies ? 3 * dt : dt);
    while (varies && state.time() < 0.98)
      stepper.advance(state, state.time() + dt / (1 + std::sin(5 * state.time()) / 2));
    while (varies && state.time() + dt < 1.003) stepper.advance(state, state.time() + dt);
    stepper.advance(state, 1.003);
    return problem.error(state);
  };
  CHECK(std::log2(error(0.008) / error(0.004)) == Approx(order).margin(0.3));
}

TEST_CASE("a method's reach is where it stops damping, and is the published one") {
  const auto [name, reach] = GENERATE(table<std::string, double>({{"lsrk4", 4.65},
                                                                  {"rk4", 2.78},
                                                                  {"ssprk3", 2.51},
                                                                  {"ssprk104", 13.91},
                                                                  {"bs32", 2.51},
                                                                  {"dopri5", 3.30},
                                                                  {"ab1", 2},
                                                                  {"ab2", 1},
                                                                  {"ab3", 6.0 / 11},
                                                                  {"ab4", 0.3},
                                                                  {"ab5", 90.0 / 551}}));
  CAPTURE(name);
  const Method method = find_method(name);
  CHECK(method.reach() == Approx(reach));
  const auto size_after = [&](double dt) {
    State state(point(), {{"u", 1}});
    Stepper(method, {{"u", -input("u")}}, dt).advance(state, Steps{300});
    return value_in(state, norm(input("u")));
  };
  CHECK(size_after(0.97 * reach) < 1e-3);
  CHECK_THROWS_WITH(size_after(1.1 * reach), says("is unstable"));
}

TEST_CASE("20 steps have the bits of 10, a restart and 10") {
  const std::string name = GENERATE("lsrk4", "dopri5", "ab4", "multirate3", "ark3");
  const int stop = GENERATE(2, 10);  // The first is within a multistep method's start.
  const Coupled problem;
  const Method method = problem.method(name).after_stage({{"u", 0.999 * problem.u}});
  std::vector<StepSize> sizes{0.013, AutomaticStep{2 + problem.v, 0.1}};
  if (method.estimates_error()) sizes.emplace_back(AdaptiveStep{1e-3});
  for (const StepSize& size : sizes) {
    CAPTURE(name, stop, size.index());
    State whole = problem.start();
    problem.stepper(method, 0.07).advance(whole, 0.05);  // Later times are then no multiples of the step.
    State part = whole;
    problem.stepper(method, size).advance(whole, Steps{20});
    problem.stepper(method, size).advance(part, Steps{stop});
    State rest = restored(part, problem);
    CHECK(problem.stepper(method, size).advance(rest, Steps{20}).steps == 20 - stop);
    CHECK(rest.time() == whole.time());
    CHECK(bits(rest) == bits(whole));
  }
}

TEST_CASE("a history from another method, equation or parameter means a fresh start") {
  const Expr u = input("u"), c = input("c");
  const auto step_from = [&](Stepper earlier) {
    State state(point(), {{"u", 1}});
    earlier.advance(state, Steps{5});
    State bare = state;
    StateAccess::history(bare).clear();
    Stepper stepper(adams_bashforth(3), {{"u", c * u}}, 0.125, {{"c", 1}});
    stepper.advance(bare, Steps{6});
    const std::int64_t evaluations = stepper.advance(state, Steps{6}).rhs_evaluations;
    CHECK((bits(state) == bits(bare)) == (evaluations == 4));
    return evaluations;
  };
  CHECK(step_from({adams_bashforth(3), {{"u", c * u}}, 0.125, {{"c", 1}}}) == 1);
  CHECK(step_from({adams_bashforth(4), {{"u", c * u}}, 0.125, {{"c", 1}}}) == 4);
  CHECK(step_from({adams_bashforth(3), {{"u", c - u}}, 0.125, {{"c", 1}}}) == 4);
  CHECK(step_from({adams_bashforth(3), {{"u", c * u}}, 0.125, {{"c", 2}}}) == 4);
}

TEST_CASE("a sliver of a step costs Adams-Bashforth no accuracy") {
  const Coupled problem;
  const auto error = [&](double pause) {
    State state = problem.start(point(on_host(DType::Float32)));
    Stepper stepper = problem.stepper(adams_bashforth(4), 0.02);
    stepper.advance(state, pause);
    stepper.advance(state, 1.0);
    return problem.error(state);
  };
  CHECK(error(0.5 + 1e-9) < 2 * error(0.5));
}

TEST_CASE("a multirate method takes the slow rates once a large step, and is stable beyond the fast limit") {
  int slow_calls = 0;
  const Expr slow = input("slow"), fast = input("fast");
  const Operator rates{{"slow", -counted(slow, slow_calls)},
                       {"fast", 100 * (stack({slow, 2 * slow}) - fast)}};
  State state(point(), {{"slow", 1}, {"fast", stack({100.0 / 99, 200.0 / 99})}});
  State single = state;
  Stepper stepper(adams_bashforth(3, Multirate{{"fast"}, 5}), rates, 0.02);
  stepper.advance(state, Steps{2});
  // The checks of stability call it too, at the start, at the end and every few dozen steps.
  std::vector<int> calls;
  const Observer counter{.on_output = [&](const State&) { calls.push_back(slow_calls); }, .every = 0.2};
  CHECK(stepper.advance(state, Steps{50}, {counter}).rhs_evaluations == 48 * 5);
  CHECK(calls.at(2) - calls.at(1) == 10);
  CHECK(value_in(state, norm(fast[1] - 200.0 / 99 * exp(-t()))) < 1e-5);

  CHECK_THROWS_WITH(Stepper(adams_bashforth(3), rates, 0.02).advance(single, Steps{50}), says("is unstable"));
}

TEST_CASE(
    "after_stage sees the initial state and every stage at its time, and keeps the fields it leaves out") {
  const std::string name = GENERATE("lsrk4", "rk4", "ssprk3", "dopri5", "ab3", "multirate2");
  CAPTURE(name);
  const Expr u = input("u"), v = input("v");
  // v integrates u, so it is exact only if each stage's u is the time of that stage.
  State state(point(), {{"u", 7}, {"v", 1}});
  double first = -1;
  Stepper(Coupled().method(name).after_stage({{"u", t()}}), {{"u", 100}, {"v", u}}, 0.25)
      .advance(state, 2.0, {{.on_output = [&](const State& now) {
                 if (now.step() == 0) first = value_in(now, maximum(u));
               }}});
  CHECK(first == 0);
  CHECK(value_in(state, norm(u - 2)) < 1e-14);
  CHECK(value_in(state, norm(v - 3)) < 1e-14);
}

TEST_CASE("ssprk3 passes convex combinations of limited states to after_stage") {
  // By Shu and Osher's formulas, with the rate -u, dt = 1/2 and a limiter that halves.
  const double u0 = 8.0 / 2, u1 = (u0 / 2) / 2, u2 = (3 * u0 / 4 + (u1 / 2) / 4) / 2;
  const Expr u = input("u");
  State state(point(), {{"u", 8}});
  Stepper(ssprk3().after_stage({{"u", u / 2}}), {{"u", -u}}, 0.5).advance(state, Steps{1});
  CHECK(value_in(state, maximum(u)) == Approx((u0 / 3 + 2 * (u2 / 2) / 3) / 2).epsilon(1e-15));
}

TEST_CASE("after_stage may read neighbours and boundary states") {
  const Expr u = input("u");
  const Expr smoothed = u - lift(jump(u, {{"default", {{"u", 3}}}})) / 100;
  for (const DiscretizationOptions& options : backends()) {
    State state({rough_box(1, 3), 1, options}, {{"u", x() * x()}});
    Field expected = state["u"];
    const BoundOperator smooth = bind({{"u", smoothed}}, state.discretization());
    for (int i = 0; i < 3; ++i) expected = smooth({{"u", expected}}).at("u");
    Stepper(adams_bashforth(1).after_stage({{"u", smoothed}}), {{"u", 0}}, 0.1).advance(state, Steps{2});
    CHECK(distance(state["u"].values(), expected.values()) < 1e-14);
  }
}

TEST_CASE("a first-order system takes one kernel for each evaluation") {
  if (!has_opencl()) return;
  const State state({periodic_box(2, 2), 2}, {{"p", x()}, {"u", stack({0, 0})}});
  const auto kernels = [&](const Method& method, const StepSize& size = 0.1) {
    return Stepper(method, right_hand_side(acoustics(2)), size).explain(state).kernels;
  };
  const Operator clip{{"p", max(input("p"), 0)}};
  for (const Method& method : {lsrk4(), rk4(), ssprk3(), bs32(), dopri5(), adams_bashforth(3)}) {
    CAPTURE(method.name());
    CHECK(kernels(method) == kernels(adams_bashforth(1)) + method.stages() - 1);
    CHECK(kernels(method.after_stage(clip)) == kernels(method));
  }
}

TEST_CASE("a Butcher table that is no explicit method is refused") {
  const auto refused = [](const ButcherTable& table, const std::string& cause) {
    CHECK_THROWS_WITH(runge_kutta(table), says("methods_test.cpp:") && says(cause) && says("hint"));
  };
  refused({}, "b has 0 entries");
  refused({.a = {{1}}, .b = {0.5, 0.25, 0.25}}, "a has 1 rows");
  refused({.a = {{1}}, .b = {0.5, 0.6}}, "add up to 1.1");
  refused({.a = {{1}}, .b = {0.5, NAN}}, "add up to nan");
  refused({.a = {{0.5}}, .b = {1}}, "stage 1 depends on itself");
  refused({.a = {{1}, {1}}, .b = {0.5, 0.25, 0.25}}, "stage 3 has 1 entries");
  refused({.a = {{HUGE_VAL}}, .b = {0.5, 0.5}}, "not finite");
  refused({.a = {{1}}, .b = {0.5, 0.5}, .c = {0, 0.5}}, "its c is 0.5");
  refused({.a = {{1}}, .b = {0.5, 0.5}, .c = {1}}, "c has 1 entries");
  refused({.a = {{1}}, .b = {0.5, 0.5}, .embedded = {0.5, -0.5}}, "embedded add up to 0");
  refused({.a = {{1}}, .b = {0.5, 0.5}, .embedded = {0.5, 0.5}}, "the same order");
  CHECK(runge_kutta({.a = {{0, 0}, {1, 0}}, .b = {0.5, 0.5}, .c = {0, 1}}).order() == 2);
}

TEST_CASE("mistakes in a method are named before the first step") {
  State state(point(), {{"u", 1}});
  const Expr u = input("u");
  const auto run = [&](const Method& method) { Stepper(method, {{"u", u}}, 0.1).advance(state, 1.0); };
  CHECK_THROWS_WITH(adams_bashforth(6), says("1 to 5"));
  CHECK_THROWS_WITH(adams_bashforth(2, Multirate{{"u"}, 0}), says("ratio is 0"));
  CHECK_THROWS_WITH(adams_bashforth(2, Multirate{}), says("needs a fast field"));
  CHECK_THROWS_WITH(run(adams_bashforth(2, Multirate{{"w"}})), says("no field 'w'") && says("'u'"));
  CHECK_THROWS_WITH(run(rk4().after_stage({{"w", u}})), says("after_stage value for 'w'"));
  CHECK_THROWS_WITH(run(rk4().after_stage({{"u", jump(u)}})), says("methods_test.cpp:") && !says("(state)"));
  CHECK_THROWS_WITH(run(rk4().after_stage({{"u", log(-u)}})), says("step 0") && says("after_stage"));
  CHECK_THROWS_WITH(rk4().after_stage({{"u", u}}).after_stage({{"u", u}}), says("already"));
  CHECK_THROWS_WITH(run(ark3({{"u", -u * u}})), says("methods_test.cpp:") && says("nonlinear"));
  CHECK_THROWS_WITH(run(ark3({{"w", u}})), says("stiff term for 'w'"));
  CHECK_THROWS_WITH(find_method("ark3"), says("stiff part"));
  CHECK(state.step() == 0);
  CHECK(value_in(state, maximum(u)) == 1);
}
