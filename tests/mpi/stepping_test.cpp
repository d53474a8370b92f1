#include <opflow/core/expr/shocks.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "comparing.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

ConservationLaw heat(ViscousScheme scheme) {
  const Expr u = input("u");
  return {.fields = {u},
          .boundaries = {{"default", {{"u", 0}}}},
          .viscous_flux = {{"u", grad(u)}},
          .viscous_scheme = scheme};
}

}  // namespace

TEST_CASE("first-order systems match the serial run, with fixed, automatic and adaptive steps") {
  const auto with = [](const Method& method, const StepSize& step, Until until) {
    return [=](const Discretization& dg) { return sound(dg, method, step, until); };
  };
  check_like_serial(in_parts({.cells = {2, 3, 2}, .periodic = {true}}), 2, with(lsrk4(), 1e-3, Steps{3}));
  check_like_serial(cut(periodic_box(2, 8)), 2, with(adams_bashforth(3), 1e-3, Steps{5}));
  check_like_serial(cut(disk(5, 3)), 3, with(rk4(), AutomaticStep{Expr(1)}, Steps{3}));
  check_like_serial(cut(rough_box(1, 20)), 2,
                    with(bs32(), AdaptiveStep{.tolerance = 1e-4, .first = 0.1}, 0.05));
  check_like_serial(in_parts({.cells = {2, 1}}), 2, with(ssprk3(), AutomaticStep{Expr(1)}, Steps{3}));
}

TEST_CASE(
    "steps that a reaction and a moving pulse set match the serial run, and all ranks refuse an unstable "
    "one") {
  const Expr u = input("u");
  ConservationLaw law = advection(1);
  law.rhs = {{"u", 300 * u * (1 - u) + 1e3 * exp(-pow((t() - 0.01 - 1e-3 * x()) / 1e-4, 2))}};
  check_like_serial(in_parts({.cells = {5}}), 2, [&](const Discretization& dg) {
    State state(dg, {{"u", 0.1 + x() / 10}});
    Stepper(lsrk4(), right_hand_side(law), automatic_step(law)).advance(state, 0.012);
    CHECK_THROWS_WITH(Stepper(lsrk4(), right_hand_side(law), 0.05).advance(state, 1.0), says("is unstable"));
    return Fields{{"u", state["u"]}, {"steps", static_cast<double>(state.step())}};
  });
}

TEST_CASE("second-order equations match the serial run, in each viscous scheme") {
  const ConservationLaw law =
      heat(GENERATE(ViscousScheme::Br1, ViscousScheme::Ldg, ViscousScheme::InteriorPenalty));
  check_like_serial(cut(bent_box(2, 8, 2)), 2, [&](const Discretization& dg) {
    State state(dg, {{"u", ripple(2)}});
    Stepper(ssprk3(), right_hand_side(law), automatic_step(law)).advance(state, Steps{2});
    return Fields{{"u", state["u"]}, {"time", state.time()}};
  });
}

TEST_CASE("a limiter that reads its neighbours and a global bound matches the serial run") {
  check_like_serial(in_parts({.cells = {30}, .periodic = {true}}), 2, [](const Discretization& dg) {
    const Expr u = input("u"), mean = element_mean(u);
    const Expr ceiling = max(mean, element_maximum(exterior(mean))), floor = minimum(mean);
    const Expr within = min(1, (ceiling - mean) / (element_maximum(u) - mean + 1e-3));
    const Expr above = min(1, (mean - floor) / (mean - element_minimum(u) + 1e-3));
    State state(dg, {{"u", where(element_mean(x()) < 0.4, 2, 1) + ripple(1) / 9}});
    const ConservationLaw burgers{.fields = {u}, .flux = {{"u", u * u / 2}}, .wave_speed = abs(u)};
    Stepper(ssprk3().after_stage({{"u", scale_about_mean(u, min(within, above))}}), right_hand_side(burgers),
            automatic_step(burgers))
        .advance(state, Steps{6});
    return Fields{{"u", state["u"]}, {"time", state.time()}};
  });
}

TEST_CASE("all ranks begin to capture a shock together, though only one has it") {
  const int d = GENERATE(1, 2);
  const Expr u = input("u"), along = d == 1 ? stack({1.0}) : stack({1.0, 0.0});
  const ConservationLaw burgers{.fields = {u},
                                .flux = {{"u", u * u / 2 * along}},
                                .wave_speed = abs(u),
                                .viscous_flux = {{"u", 1e-4 * grad(u)}},
                                .positive = {u}};
  const Box box{.cells = d == 1 ? std::vector{24} : std::vector{12, 1}, .periodic = {true}};
  check_like_serial(
      in_parts(box), 3,
      [&](const Discretization& dg) {
        State state(dg, {{"u", 1.5 + sin(2 * pi() * x())}});
        const RunReport report =
            Stepper(lsrk4(), right_hand_side(burgers), automatic_step(burgers)).advance(state, 0.22);
        CHECK((report.capturing_steps > 0 && report.capturing_from > 0));
        return Fields{{"u", state["u"]}, {"from", report.capturing_from}};
      },
      on_host(), 1e-9);
}

TEST_CASE("Krylov solvers take the serial number of iterations to the serial solution") {
  using enum SolverOptions::Solver;
  using SolverOptions::Preconditioner::BlockJacobi, SolverOptions::Preconditioner::None;
  const auto [solver, preconditioner, cells] =
      GENERATE(std::tuple(Cg, BlockJacobi, 8), std::tuple(Gmres, BlockJacobi, 1), std::tuple(Cg, None, 4),
               std::tuple(Gmres, None, 2));
  const SolverOptions settings{solver, 1e-13, preconditioner};
  ConservationLaw law = heat(ViscousScheme::InteriorPenalty);
  law.rhs = {{"u", 1000 * (ripple(2) - input("u"))}};
  std::vector<int> iterations;
  check_like_serial(cut(rough_box(2, cells)), 1, [&](const Discretization& dg) {
    State state(dg, {{"u", 0}});
    iterations.push_back(solve_steady(right_hand_side(law), state, settings).iterations);
    return Fields{{"u", state["u"]}};
  });
  // Sums in another order may move the last residual across the tolerance.
  CHECK(std::abs(iterations[0] - iterations[1]) <= 1);
}

TEST_CASE("implicit stages match the serial run") {
  check_like_serial(in_parts({.cells = {8}}), 2, [](const Discretization& dg) {
    State state(dg, {{"u", ripple(1)}});
    const SolverOptions settings{.tolerance = 1e-14,
                                 .preconditioner = SolverOptions::Preconditioner::BlockJacobi};
    Stepper(ark3(right_hand_side(heat(ViscousScheme::Br1)), settings), right_hand_side(advection(1)), 1e-4)
        .advance(state, Steps{1});
    return Fields{{"u", state["u"]}};
  });
}

TEST_CASE("one rank's wish to stop ends all at the same step") {
  State state({box_mesh({.cells = {8}}, world()), 1, on_host()}, {{"u", x()}});
  std::vector<Observer> observers;
  int asked = 0;
  if (world().rank() == 1) observers.push_back({.should_stop = [&] { return ++asked == 3; }});
  CHECK(Stepper(rk4(), right_hand_side(advection(1)), 1e-3).advance(state, Steps{9}, observers).stopped);
  CHECK(state.step() == 3);
}

TEST_CASE("a NaN on one rank stops all with the serial message") {
  const Expr u = input("u");
  const Operator rates{{"u", lift(jump(u, {{"default", {}}})) + where(x() > 0.95, sqrt(0.0025 - t()), 0)}};
  State state({box_mesh({.cells = {24}}, world()), 1, on_host()}, {{"u", x()}});
  CHECK_THROWS_WITH(Stepper(rk4(), rates, 1e-3).advance(state, Steps{9}),
                    Catch::Matchers::StartsWith("step 3, t = 0.003: there is a NaN"));
}

TEST_CASE("a fused step that updates in place matches the serial run", "[.opencl]") {
  if (!has_opencl()) return;
  // With a GPU's mapping, ghosts arrive on a queue of their own.
  const std::string mapping = GENERATE("lanes", "tiles");
  CAPTURE(mapping);
  const auto advect = [](const Discretization& dg) {
    State state(dg, {{"u", ripple(2)}});
    Stepper(lsrk4(), right_hand_side(advection(2)), 1e-3).advance(state, Steps{4});
    return Fields{{"u", state["u"]}};
  };
  check_like_serial(in_parts({.cells = {25, 23}, .periodic = {true, false}}), 2, advect,
                    {.mapping = mapping});
}

TEST_CASE("ranks that would write or end at different times are refused before the first step") {
  State state({box_mesh({.cells = {8}}, world()), 1, on_host()}, {{"u", x()}});
  Stepper stepper(rk4(), right_hand_side(advection(1)), 1e-3);
  const bool is_first = world().rank() == 0;
  const Observer extra =
      GENERATE(Observer{.on_output = [](const State& now) { now.evaluate({{"m", norm(x())}}); }},
               Observer{.on_step = [](const StepRecord&) {}, .monitors = {{"m", norm(x())}}});
  CHECK_THROWS_WITH(stepper.advance(state, Steps{2}, std::vector(is_first ? 1 : 0, extra)),
                    says("ranks 0 and 1 differ"));
  CHECK_THROWS_WITH(stepper.advance(state, is_first ? 0.002 : 0.003), says("ranks 0 and 1 differ"));
  CHECK(state.step() == 0);
}
