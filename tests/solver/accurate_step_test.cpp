// The automatic step, where something other than transport sets the pace.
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

constexpr double kRootOfPi = 1 / std::numbers::inv_sqrtpi;

/// u at the `end` of du/dt = rate, from `start`.
double solved(const Expr& rate, double start, double end, const Method& method = lsrk4(),
              const StepSize& size = AutomaticStep{}, DType precision = DType::Float64) {
  State state({periodic_box(1, 1), 1, on_host(precision)}, {{"u", start}});
  Stepper(method, {{"u", rate}}, size).advance(state, end);
  return value_in(state, integral(input("u")));
}

/// The heat in an insulated bar that hardly conducts, after `flux` has entered at its left end.
double heat_gained(const Expr& flux, const Expr& source, double end) {
  const Expr u = input("u");
  const ConservationLaw bar{.fields = {u},
                            .rhs = {{"u", source}},
                            .boundaries = {{"xmin", {}}, {"xmax", {}}},
                            .viscous_flux = {{"u", 1e-7 * grad(u)}},
                            .boundary_viscous_flux = {{"xmin", {{"u", flux}}}, {"xmax", {{"u", 0}}}}};
  State state({box_mesh({.cells = {20}}), 4, on_host()}, {{"u", 0}});
  Stepper(lsrk4(), right_hand_side(bar), automatic_step(bar)).advance(state, end);
  return value_in(state, integral(u));
}

}  // namespace

TEST_CASE("the automatic step follows nonlinear sources, also from where their derivative is zero") {
  const Expr u = input("u");
  const Method method = find_method(GENERATE("lsrk4", "ssprk3", "ab3"));
  CAPTURE(method.name());
  CHECK(solved(u * (1 - u), 0.5, 3, method) == Approx(1 / (1 + std::exp(-3.0))).epsilon(1e-3));
  CHECK(solved(1 + u * u, 0, 1.5, method) == Approx(std::tan(1.5)).epsilon(2e-3));
  CHECK(solved(-400 * u, 1, 0.02, method) == Approx(std::exp(-8.0)).epsilon(5e-3));
  // A thermostat: it heats at the rate 2 up to 1, and at the rate 0.1 from there.
  CHECK(solved(where(u < 1, 2, 0.1), 0, 2, method) == Approx(1.15).epsilon(1e-3));
}

TEST_CASE(
    "the error of an oscillation stays small over hundreds of periods, and with a method of low order") {
  const auto [name, end] = GENERATE(table<std::string, double>({{"lsrk4", 1000}, {"ab2", 10}}));
  State state({periodic_box(1, 1), 1, on_host()}, {{"a", 1e-7}, {"b", 0}});
  Stepper(find_method(name), {{"a", 1e-9 * input("b")}, {"b", -1e9 * input("a")}}, AutomaticStep{})
      .advance(state, end);
  CHECK(value_in(state, integral(input("a"))) / 1e-7 == Approx(std::cos(end)).margin(2e-3));
}

TEST_CASE("no pulse is too brief, however it is written") {
  const Expr s = (t() - 70) / 1e-3;
  const auto [pulse, area] = GENERATE_COPY(table<Expr, double>({
      {exp(-s * s), kRootOfPi},
      {pow(2, -s * s), kRootOfPi / std::sqrt(std::numbers::ln2)},
      {1 / pow(cosh(s), 2), 2},
      {1 / (1 + s * s), std::numbers::pi},
      {tanh(s + 1) - tanh(s - 1), 4},
      {erf(s + 1) - erf(s - 1), 4},
      {1 / (1 + exp(-s - 1)) - 1 / (1 + exp(1 - s)), 2},
      {max(0, 1 - abs(s)), 1},
      {where(s >= 0 && s < 3, 1, 0), 3},
      {sign(s + 1) - sign(s), 2},
      {where(abs(s) < 1, cos(pi() / 2 * s), 0), 4 / std::numbers::pi},
      {exp(-s * s) * cos(2 * s), kRootOfPi / std::numbers::e},
      {exp(-pow(length(stack({s, 0 * x()})), 2)), kRootOfPi},
  }));
  CAPTURE(to_string(pulse));
  // The background is a thousand times as large in sum.
  CHECK(solved(0.01 + pulse, 0, 100) - 1 == Approx(1e-3 * area).epsilon(0.01));
  CHECK(solved(pulse, 0, 100) == Approx(1e-3 * area).epsilon(1e-3));
  CHECK(solved(pulse, 0, 100, dopri5(), AdaptiveStep{1e-8}) == Approx(1e-3 * area).epsilon(1e-4));
}

TEST_CASE("steps land on the jumps of a source, with any method and in float32") {
  const Expr heater = where(t() % 10 < 1, 1, 0);
  for (const char* name : {"lsrk4", "rk4", "ssprk3", "ab3"})
    CHECK(solved(heater, 0, 50, find_method(name)) == Approx(5).epsilon(1e-9));
  CHECK(solved(heater, 0, 50, bs32(), AdaptiveStep{1e-6}) == Approx(5).epsilon(1e-9));
  CHECK(solved(heater, 0, 50, lsrk4(), AutomaticStep{}, DType::Float32) == Approx(5).epsilon(1e-3));
  CHECK(solved(1 + tanh(t() - 30), 0, 60, lsrk4(), AutomaticStep{}, DType::Float32) ==
        Approx(60).epsilon(1e-3));
}

TEST_CASE("brief boundary data are seen, and so is a source that sweeps over the mesh") {
  CHECK(heat_gained(exp(-pow(t() - 30, 2)), 0, 2000) == Approx(kRootOfPi).epsilon(1e-3));
  CHECK(heat_gained(where(t() > 700 && t() < 700.001, 1, 0), 0, 2000) == Approx(1e-3).epsilon(1e-3));
  CHECK(heat_gained(pow(t() / 100, 7), 0, 100) == Approx(12.5).epsilon(1e-3));
  // Each place is under the spot for a time of 0.02 sqrt(pi), or of 0.1.
  const Expr behind = t() - 500 - x();
  CHECK(heat_gained(0, exp(-pow(behind / 0.02, 2)), 2000) == Approx(0.02 * kRootOfPi).epsilon(1e-3));
  CHECK(heat_gained(0, where(abs(behind) < 0.05, 1, 0), 2000) == Approx(0.1).epsilon(0.01));
}

TEST_CASE("implicit terms set the step, if they are what changes the state") {
  const Expr u = input("u");
  const ConservationLaw heat{.fields = {u}, .viscous_flux = {{"u", grad(u)}}};
  State state({periodic_box(1, 10), 3, on_host()}, {{"u", sin(2 * pi() * x())}});
  const RunReport report =
      Stepper(ark3(right_hand_side(heat)), {{"u", 0}}, AutomaticStep{}).advance(state, 0.1);
  CHECK(value_in(state, norm(u)) ==
        Approx(std::exp(-0.4 * std::pow(std::numbers::pi, 2)) / std::sqrt(2)).epsilon(2e-3));
  CHECK(report.steps < 100);
}

TEST_CASE("a jump that the mesh cannot resolve does not shorten the step beside a slow source") {
  const auto steps = [](const Expr& source) {
    ConservationLaw law = advection(1);
    law.rhs = {{"u", source}};
    State state({periodic_box(1, 20), 3, on_host()}, {{"u", where(element_mean(x()) < 0.5, 1.0, 0.0)}});
    return Stepper(lsrk4(), right_hand_side(law), automatic_step(law)).advance(state, 1.0).steps;
  };
  const std::int64_t plain = steps(0);
  for (const Expr& source : {-0.5 * input("u"), sin(t()), input("u") * (1 - input("u"))})
    CHECK(steps(source) < 1.1 * plain);
}

TEST_CASE("a field that is only rounding, or that starts as a high power of t, does not stall the step") {
  const Expr a = input("a"), b = input("b");
  const StepSize size = GENERATE(as<StepSize>(), AutomaticStep{}, AdaptiveStep{1e-6});
  const Discretization dg(rough_box(1, 4), 3, on_host());
  State balanced(dg, {{"a", 1 + x()}, {"b", 0}});
  const Operator cancelling{{"a", -a}, {"b", a * 0.1 * 3 - a * 0.3}};
  CHECK(Stepper(bs32(), cancelling, size).advance(balanced, 1.0).steps < 100);

  State chain(dg, {{"a", 0}, {"b", 0}});
  CHECK(Stepper(dopri5(), {{"a", 1}, {"b", pow(a, 6)}}, size).advance(chain, 2.0).steps < 3000);
  CHECK(value_in(chain, integral(b)) == Approx(128.0 / 7).epsilon(1e-3));
}

TEST_CASE("an automatic run in parts is bit for bit one run") {
  const Expr u = input("u");
  const ConservationLaw law{.fields = {u},
                            .flux = {{"u", u * u / 2}},
                            .rhs = {{"u", 40 * u * (1 - u) * sin(9 * t())}},
                            .wave_speed = abs(u)};
  State whole({periodic_box(1, 6), 2, on_host()}, {{"u", 0.5 + 0.2 * sin(2 * pi() * x())}}), parts = whole;
  const auto stepper = [&] { return Stepper(lsrk4(), right_hand_side(law), automatic_step(law)); };
  stepper().advance(whole, Steps{100});
  for (const int end : {1, 7, 40, 100}) stepper().advance(parts, Steps{end});
  CHECK(parts.time() == whole.time());
  CHECK(parts["u"].values() == whole["u"].values());
}

TEST_CASE("an automatic step that vanishes, or that nothing limits, is an error") {
  const Expr u = input("u");
  CHECK_THROWS_WITH(solved(sqrt(0.5 - t()), 0, 1), says("t = 0.5") && says("step has shrunk") && says("'u'"));
  State state({periodic_box(1, 1), 1, on_host()}, {{"u", 0}});
  CHECK_THROWS_WITH(Stepper(lsrk4(), {{"u", 1}}, AutomaticStep{}).advance(state, Steps{3}),
                    says("nothing in the equation limits"));
}

TEST_CASE("a pulse is seen wherever it acts, also in a small part of the mesh") {
  const Expr pulse = exp(-pow((t() - 37) / 0.05, 2));
  const double total = 0.05 * kRootOfPi;
  CHECK(heat_gained(0, where(x() < 0.5, pulse, 0), 2000) == Approx(total / 2).epsilon(1e-3));
  CHECK(heat_gained(0, x() * (1 - x()) * pulse, 2000) == Approx(total / 6).epsilon(1e-3));
  CHECK(heat_gained(0, where(x() < 0.05, 1, 0) * exp(-x() * t() / 1e9) * pulse, 2000) ==
        Approx(total / 20).epsilon(1e-3));
}

TEST_CASE("a flow that a steady force starts from rest takes no step that its later speed forbids") {
  const Expr c = input("c"), v = input("v"), exact = sin(2 * pi() * (x() - t() * t()));
  const ConservationLaw drift{
      .fields = {c, v}, .flux = {{"c", v * c}}, .rhs = {{"v", 2}}, .wave_speed = abs(v)};
  State state({periodic_box(1, 10), 4, on_host()}, {{"c", exact}, {"v", 0}});
  Stepper(lsrk4(), right_hand_side(drift), automatic_step(drift)).advance(state, 3.0);
  CHECK(value_in(state, norm(c - exact)) < 1e-3);
}

TEST_CASE("the step finds a latent heat, an ignition, and a field that revives from almost nothing") {
  const Expr u = input("u");
  // Crossing the one degree of melting takes as long as 101 others.
  CHECK(solved(1 / (1 + where(abs(u - 300) < 0.5, 100, 0)), 270, 200) == Approx(370).margin(0.05));
  // A tank is empty at t = 2.
  CHECK(solved(-sqrt(max(u, 0)), 1, 3) == Approx(0).margin(1e-9));
  CHECK(solved(u * u * (1 - u), 1e-4, 2e4) == Approx(1).epsilon(1e-4));
  CHECK(solved((t() - 10) * u, 1, 20) == Approx(1).epsilon(0.01));
  CHECK(solved((t() - 10) * u, 1, 20, dopri5(), AdaptiveStep{1e-6}) == Approx(1).epsilon(1e-3));
}

TEST_CASE("an offset in a field hides no error") {
  CHECK(solved(input("u") - 1, 1 + 1e-8, 18) - 1 == Approx(1e-8 * std::exp(18.0)).epsilon(2e-3));
  CHECK(solved(293.15 - input("u"), 293.25, 2) - 293.15 == Approx(0.1 * std::exp(-2.0)).epsilon(1e-3));
}
