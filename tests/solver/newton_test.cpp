#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/diffusion.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

Discretization segment(int cells, int order, DType precision = DType::Float64) {
  return {box_mesh({.cells = {cells}}), order, on_host(precision)};
}

}  // namespace

TEST_CASE("Newton's method finds the cool solution of Bratu's problem in a few steps, in any units") {
  constexpr double kTheta = 4;
  const double lambda = std::pow(kTheta / std::cosh(kTheta / 4), 2) / 2, unit = GENERATE(1.0, 1e-12, 1e9);
  const DType precision = unit == 1 ? GENERATE(DType::Float64, DType::Float32) : DType::Float64;
  State state(segment(4, 6, precision), {{"u", 0}});
  const SolveReport report =
      solve_steady(diffusion({.source = unit * lambda * exp(input("u") / unit)}), state);
  CHECK(largest_error(state, -2 * unit * log(cosh((x() - 0.5) * kTheta / 2) / std::cosh(kTheta / 4))) / unit <
        (precision == DType::Float64 ? 1e-6 : 1e-3));
  CHECK(report.newton_steps <= 7);
  CHECK(std::ssize(report.residuals) == report.iterations + 1);
  if (precision == DType::Float64) CHECK(report.residuals.back() < 1e-10);
}

TEST_CASE("beyond its turning point Bratu's problem has no steady state, and the guess stays") {
  State state(segment(4, 3), {{"u", 0}});
  CHECK_THROWS_WITH(solve_steady(diffusion({.source = 3.6 * exp(input("u"))}), state),
                    says("no steady state") && says("stepping in time"));
  CHECK(largest_error(state, 0) == 0);
  CHECK_THROWS_WITH(solve_steady(diffusion({.source = log(input("u"))}), state), says("first guess"));
}

TEST_CASE("a line search tames Newton's method where it would overshoot") {
  State state(segment(2, 1), {{"u", 5}});
  solve_steady({{"u", -atan(input("u") - x())}}, state);
  CHECK(largest_error(state, x()) < 1e-12);
}

TEST_CASE("steps in pseudo-time start from a guess whose Jacobian is singular") {
  State state(segment(3, 2), {{"u", 0}});
  solve_steady({{"u", 1 + x() - pow(input("u"), 3)}}, state);
  CHECK(largest_error(state, cbrt(1 + x())) < 1e-10);
}

TEST_CASE("a nonlinear steady state keeps what the equation conserves") {
  const Expr a = input("a"), b = input("b");
  State state(segment(2, 1), {{"a", 6}, {"b", 0}});
  solve_steady({{"a", b - a * a}, {"b", a * a - b}}, state);
  CHECK(state.evaluate(maximum(abs(a - 2) + abs(b - 4))).value() < 1e-6);
}

TEST_CASE("a linear steady state keeps it too, and so does a field without a rate") {
  const Expr a = input("a"), b = input("b"), u = input("u");
  State mixture(segment(2, 1), {{"a", 2}, {"b", 0}});
  solve_steady({{"a", b - 3 * a}, {"b", 3 * a - b}}, mixture);
  CHECK(mixture.evaluate(maximum(abs(a - 0.5) + abs(b - 1.5))).value() < 1e-6);

  State heated(segment(3, 2), {{"u", 0}, {"a", 2}});
  solve_steady({{"u", diffusion({.source = a})["u"]}, {"a", 0}}, heated);
  CHECK(largest_error(heated, x() * (1 - x())) < 1e-7);
}

TEST_CASE("a slow change is followed to its end, behind a fast one") {
  const Expr a = input("a"), b = input("b"), c = input("c"), fast = 1e9 * (a - b), slow = b - c;
  State state(segment(1, 1), {{"a", 2}, {"b", 0}, {"c", 1.003}});
  solve_steady({{"a", -fast}, {"b", fast - slow}, {"c", slow}}, state);
  CHECK(state.evaluate(maximum(abs(a - 1.001) + abs(c - 1.001))).value() < 2e-6);
}

TEST_CASE("an insulated rod keeps its heat, and has no steady state with a source") {
  const Expr u = input("u"), conductivity = GENERATE(Expr(1), exp(input("u")));
  State state(segment(4, 2), {{"u", 3 * x() * x()}});
  solve_steady(diffusion({.conductivity = conductivity, .insulated = {"default"}}), state);
  CHECK(largest_error(state, 1) < 1e-6);
  CHECK_THROWS_WITH(
      solve_steady(diffusion({.source = 1, .conductivity = conductivity, .insulated = {"default"}}), state),
      says("do not add up to zero"));
  // This source depends on u, though not to first order at the guess.
  state.assign({{"u", 0}});
  solve_steady(diffusion({.source = 8 - pow(u, 3), .conductivity = conductivity, .insulated = {"default"}}),
               state);
  CHECK(largest_error(state, 2) < 1e-6);
}

TEST_CASE("Newton's method takes a conductivity that depends on u, with each preconditioner") {
  using enum SolverOptions::Preconditioner;
  const Expr u = input("u"), exact = x() + y();
  State state({rough_box(2, 3), 2, on_host()}, {{"u", 0}});
  const SolveReport report =
      solve_steady(diffusion({.source = -2, .value = exact, .conductivity = 1 + u}), state,
                   {.preconditioner = GENERATE(Automatic, Multigrid, BlockIlu, None)});
  CHECK(largest_error(state, exact) < 1e-9);
  CHECK(report.newton_steps <= 25);
}

TEST_CASE("Newton's method sees a reduction over the mesh") {
  // u = c x (1 - x), where 2 c = 1 + (c / 6)^2.
  State state(segment(3, 2), {{"u", 0}});
  CHECK(solve_steady(diffusion({.source = 1 + pow(integral(input("u")), 2)}), state).newton_steps <= 5);
  CHECK(largest_error(state, (36 - std::sqrt(36 * 35)) * x() * (1 - x())) < 1e-10);
}

TEST_CASE("esdirk3 is of third order on a nonlinear equation with a source in time") {
  const Expr u = input("u"), exact = 2 + sin(t() + x());
  const Operator rates{{"u", cos(t() + x()) + exact * exact - u * u}};
  const auto error = [&](double dt) {
    State state(segment(2, 1), {{"u", exact}});
    Stepper(esdirk3(), rates, dt).advance(state, 1.0);
    return largest_error(state, exact);
  };
  CHECK(std::log2(error(0.02) / error(0.01)) == Approx(3).margin(0.15));
}

TEST_CASE("esdirk3 takes steps far beyond the explicit limit, given or by itself") {
  const Expr exact = exp(-pi() * pi() * t()) * sin(pi() * x());
  const StepSize step = GENERATE(StepSize(0.01), StepSize(AutomaticStep()));
  State state(segment(100, 3), {{"u", exact}});
  const double limit = Stepper(rk4(), diffusion(), step).stability_limit(state).step;
  Stepper stepper(esdirk3(), diffusion(), step);
  CHECK(std::isinf(stepper.stability_limit(state).step));
  const RunReport report = stepper.advance(state, 0.2);
  CHECK(largest_error(state, exact) < 1e-4);
  CHECK(static_cast<double>(report.steps) * limit < 0.2 / 1000);
}

TEST_CASE("esdirk3 follows Robertson's reactions over many scales of time") {
  const Expr a = input("a"), b = input("b"), c = input("c");
  const Expr decay = 0.04 * a - 1e4 * b * c, pairing = 3e7 * b * b;
  State state(segment(1, 1), {{"a", 1}, {"b", 0}, {"c", 0}});
  Stepper stepper(esdirk3(), {{"a", -decay}, {"b", decay - pairing}, {"c", pairing}}, AutomaticStep());
  stepper.advance(state, 40.0);
  // Hairer and Wanner, Solving Ordinary Differential Equations II.
  CHECK(state["a"].values()[0] == Approx(0.7158270687).epsilon(1e-3));
  CHECK(state["b"].values()[0] == Approx(9.185534765e-6).epsilon(1e-3).scale(0));
  stepper.advance(state, 1e11);
  CHECK(state["a"].values()[0] == Approx(2.0833401497e-8).epsilon(1e-2).scale(0));
  CHECK(state.step() < 500);
}

TEST_CASE("an implicit run goes on bit for bit from its state, though its preconditioner lags") {
  const Expr u = input("u");
  const Operator rates = diffusion({.source = 50, .conductivity = 1 + u * u});
  State whole(segment(60, 3), {{"u", 0}}), parts = whole;
  Stepper(esdirk3(), rates, 0.004).advance(whole, Steps{8});
  for (const int steps : {3, 5, 8}) Stepper(esdirk3(), rates, 0.004).advance(parts, Steps{steps});
  CHECK(whole["u"].values() == parts["u"].values());
}
