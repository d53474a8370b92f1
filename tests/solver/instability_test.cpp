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

State sine_wave(int cells = 10, int order = 3) {
  return {{periodic_box(1, cells), order, on_host()}, {{"u", sin(2 * pi() * x())}}};
}

/// Advection whose numerical flux takes `share` of the upwind one's damping. A negative share feeds the
/// jumps.
Operator advection_with(const Expr& share) {
  const Expr u = input("u");
  return {{"u", weak_div(u) - lift(normal() * avg(u) + share * jump(u) / 2)}};
}

/// Cells that grow by a factor from one to the next.
Mesh graded_line(int cells, double factor) {
  MeshDescription line{.dimension = 1};
  for (int i = 0; i <= cells; ++i) line.vertices.push_back({std::pow(factor, i), 0, 0});
  for (int i = 0; i < cells; ++i) line.elements.insert(line.elements.end(), {i, i + 1});
  return Mesh(line);
}

}  // namespace

TEST_CASE("the stability limit of decays and oscillations is that of the method's region, in any units") {
  const Expr a = input("a"), b = input("b");
  for (const DiscretizationOptions& options : backends()) {
    const State state({periodic_box(1, 3), 1, options}, {{"a", 1}, {"b", 0}});
    const auto limit = [&](const Operator& rates) {
      return Stepper(rk4(), rates, 1.0).stability_limit(state);
    };
    // The classical method reaches 2.785 along the real axis, and sqrt(8) along the imaginary one.
    CHECK(limit({{"a", -a}, {"b", 1e9 * a - 400 * b}}).step == Approx(2.785 / 400).epsilon(0.01));
    const StepLimit swing = limit({{"a", 1e-9 * b}, {"b", -25e9 * a}});
    CHECK(swing.step == Approx(std::sqrt(8.0) / 5).epsilon(0.01));
    CHECK_THAT(swing.cause, says("the sources"));
  }
}

TEST_CASE("the limit names the terms that set it, and the place") {
  const Expr u = input("u");
  ConservationLaw law = advection(1);
  const State state({graded_line(12, 2), 2, on_host()}, {{"u", 0}});
  const auto cause = [&] {
    return Stepper(lsrk4(), right_hand_side(law), automatic_step(law)).stability_limit(state).cause;
  };
  // The mode lies in the smallest cell and in the one downstream of it.
  CHECK_THAT(cause(), says("the waves of the field 'u'") && (says("(1.5)") || says("(3)")));
  law.viscous_flux = {{"u", where(element_mean(x()) > 2048, 1e9, 0) * grad(u)}};
  CHECK_THAT(cause(), says("the diffusion of the field 'u'"));
}

TEST_CASE("a fixed step past the limit is refused with the limit, before anything is observed") {
  // Upwind DG of order 1 with a two-stage method is stable up to dt = h / 3 (Cockburn and Shu, 2001).
  const Method heun = runge_kutta({.a = {{1}}, .b = {0.5, 0.5}});
  State state = sine_wave(30, 1);
  int outputs = 0;
  const Observer counter{.on_output = [&](const State&) { ++outputs; }};
  CHECK_THROWS_WITH(Stepper(heun, advection_with(1), 1.1 / 90).advance(state, Steps{3}, {counter}),
                    says("is unstable") && says("limit of 'runge-kutta' is about 0.011"));
  CHECK(outputs == 0);
  CHECK(Stepper(heun, advection_with(1), 0.99 / 90).advance(state, Steps{200}).steps == 200);
}

TEST_CASE("a step that only becomes unstable later fails then, while the values are finite") {
  const Expr u = input("u");
  const ConservationLaw quickening{.fields = {u}, .flux = {{"u", (1 + t()) * u}}, .wave_speed = 1 + t()};
  State state = sine_wave();
  Stepper stepper(lsrk4(), right_hand_side(quickening), 0.012);
  CHECK(stepper.advance(state, 0.7).steps > 50);
  CHECK_THROWS_WITH(stepper.advance(state, 1.5), says("is unstable"));

  State settling({periodic_box(1, 2), 1, on_host()}, {{"u", 0.01}});
  CHECK_THROWS_WITH(Stepper(rk4(), {{"u", 1 - pow(u, 40)}}, 0.09).advance(settling, 10.0),
                    says("is unstable") && says("the sources"));

  State coupled = sine_wave();
  Stepper driven(lsrk4(), {{"u", input("c") * advection_with(1)["u"]}}, 0.012, {{"c", 1}});
  driven.advance(coupled, Steps{2});
  driven.set_arguments({{"c", 3}});
  CHECK_THROWS_WITH(driven.advance(coupled, Steps{3}), says("is unstable"));
}

TEST_CASE("a step past the explicit limit runs if a filter, implicit terms or small steps make it stable") {
  const Expr u = input("u");
  const ConservationLaw heat{
      .fields = {u}, .viscous_flux = {{"u", grad(u)}}, .viscous_scheme = ViscousScheme::InteriorPenalty};
  const std::vector<std::pair<Method, double>> helped{
      {rk4().after_stage({{"u", element_mean(u)}}), 0.05},
      {ark3(right_hand_side(heat)), 0.1},
      {adams_bashforth(3, Multirate{{"u"}, 10}), 0.02},
  };
  for (const auto& [method, dt] : helped) {
    State state = sine_wave();
    Stepper stepper(method, advection_with(1), dt);
    CHECK(stepper.stability_limit(state).step < dt / 2);
    stepper.advance(state, Steps{20});
    CHECK(value_in(state, maximum(abs(u))) < 1.01);
  }
}

TEST_CASE("a scheme that is unstable at any step fails, whichever way the step is chosen") {
  const StepSize size = GENERATE(as<StepSize>(), 0.002, AutomaticStep{1}, AdaptiveStep{1e-5});
  const auto [share, end] = GENERATE(table<double, double>({{-1, 0.2}, {-0.02, 10}}));
  CAPTURE(size.index(), share);
  State state = sine_wave();
  CHECK_THROWS_WITH(Stepper(bs32(), advection_with(share), size).advance(state, end),
                    says("unstable") && says("ripples") && says("'u'"));
  CHECK(value_in(state, maximum(abs(input("u")))) < 1e6);
}

TEST_CASE("a method that amplifies undamped oscillations fails once they have grown") {
  State state({periodic_box(1, 2), 1, on_host()}, {{"a", 1}, {"b", 0}});
  CHECK_THROWS_WITH(
      Stepper(adams_bashforth(1), {{"a", input("b")}, {"b", -input("a")}}, 0.02).advance(state, 200.0),
      says("'ab1' amplifies"));
}

TEST_CASE("real growth runs, also from noise and under growing data") {
  const Expr u = input("u");
  const StepSize size = GENERATE(as<StepSize>(), 0.01, AutomaticStep{}, AdaptiveStep{1e-6});
  CAPTURE(size.index());
  const Discretization dg(rough_box(1, 8), 3, on_host());
  State noisy(dg, {{"u", input("start")}}, {{"start", noise(dg)}});
  const double before = value_in(noisy, norm(u));
  Stepper(dopri5(), {{"u", u}}, size).advance(noisy, 20.0);
  CHECK(value_in(noisy, norm(u)) == Approx(before * std::exp(20.0)).epsilon(1e-3));

  // The layer at the wall is far thinner than an element, so the state is rough, and it grows as exp(3 t).
  const ConservationLaw heated{.fields = {u},
                               .boundaries = {{"default", {}}},
                               .viscous_flux = {{"u", 1e-6 * grad(u)}},
                               .boundary_viscous_flux = {{"default", {{"u", exp(3 * t())}}}}};
  State bar(dg, {{"u", 0}});
  Stepper(dopri5(), right_hand_side(heated), size).advance(bar, 5.0);
  CHECK(value_in(bar, integral(u)) == Approx(2 * std::expm1(15.0) / 3).epsilon(1e-3));
}

TEST_CASE("the advice on a NaN that no step cures is not to shorten the step") {
  const Expr u = input("u");
  State state({periodic_box(1, 2), 1, on_host()}, {{"u", 1}});
  CHECK_THROWS_WITH(Stepper(rk4(), {{"u", -u * sqrt(0.5 - t())}}, 0.1).advance(state, 1.0),
                    says("NaN") && says("root or logarithm") && !says("smaller step"));
}

TEST_CASE("neither an offset nor damping hides an unstable scheme, nor does taking it implicitly") {
  const Expr u = input("u");
  State lifted({periodic_box(1, 10), 3, on_host()}, {{"u", 1e5 + sin(2 * pi() * x())}}), damped = sine_wave(),
                                                                                         implicit = damped;
  CHECK_THROWS_WITH(Stepper(lsrk4(), advection_with(-0.05), 0.005).advance(lifted, 5.0), says("unstable"));
  CHECK_THROWS_WITH(Stepper(lsrk4(), {{"u", advection_with(-0.05)["u"] - 2 * u}}, 0.005).advance(damped, 5.0),
                    says("unstable"));
  const Expr slope = grad(u) - lift(normal() * jump(u)) / 2,
             backwards = weak_div(slope) - lift(normal() * avg(slope));
  CHECK_THROWS_WITH(Stepper(ark3({{"u", 0.01 * backwards}}), {{"u", 0}}, 0.01).advance(implicit, 0.5),
                    says("unstable at any step"));
}

TEST_CASE("a step just past the limit fails with any method, also if a slower mode sets the limit") {
  for (const char* name : {"ab3", "ab4", "ab5", "rk4", "dopri5"}) {
    CAPTURE(name);
    State state = sine_wave();
    const double limit = Stepper(find_method(name), advection_with(1), 1.0).stability_limit(state).step;
    CHECK_THROWS_WITH(Stepper(find_method(name), advection_with(1), 1.15 * limit).advance(state, Steps{3000}),
                      says("is unstable: the stability limit"));
  }
  // The method reaches 4.65 along the real axis, but only 3.34 along the imaginary one.
  State state({periodic_box(1, 1), 1, on_host()}, {{"a", 1}, {"p", 1}, {"q", 0}});
  const Operator rates{{"a", -100 * input("a")}, {"p", 90 * input("q")}, {"q", -90 * input("p")}};
  CHECK_THROWS_WITH(Stepper(lsrk4(), rates, 0.04).advance(state, 1.0), says("is about 0.0369"));
}
