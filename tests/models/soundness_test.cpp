// Laws that, as written, would not converge. Each is made to, or refused.
#include <numbers>

#include "running.hpp"

namespace opflow::test {
namespace {

const Expr kU = input("u"), kSine = sin(2 * pi() * x());

State on_ring(const NamedExprs& initial) {
  return {Discretization(periodic_box(1, 10), 4, on_host()), initial};
}

/// The error in u at `end`, from a sine.
double error_at(double end, const ConservationLaw& law, const Expr& exact, double dt) {
  State state = on_ring({{"u", kSine}});
  Stepper(lsrk4(), right_hand_side(law), dt).advance(state, end);
  return value_of(norm(kU - exact), state);
}

}  // namespace

TEST_CASE("a divergence of derivatives in rhs diffuses") {
  const Expr exact = exp(-(4 * pi() * pi() * 0.01 + 1) * t()) * kSine;
  for (const Expr& rate : {div(0.01 * grad(kU)) - kU, -(kU - div(grad(kU)) / 100),
                           0.03 * div(grad(kU)) - kU - div(grad(kU)) * 0.02})
    CHECK(error_at(0.2, {.fields = {kU}, .rhs = {{"u", rate}}}, exact, 1e-3) < 1e-5);
}

TEST_CASE("other second derivatives outside a viscous flux are refused") {
  for (const Expr& rate :
       {x() * div(grad(kU)), kU * div(grad(kU)), grad(grad(kU)), div(grad(kU)) + grad(grad(kU))})
    CHECK_THROWS_WITH(right_hand_side({.fields = {kU}, .rhs = {{"u", rate}}}),
                      says("soundness_test.cpp") && says("viscous_flux.u"));
  CHECK_THROWS_WITH(right_hand_side({.fields = {kU}, .flux = {{"u", kU - grad(kU)}}, .wave_speed = 1}),
                    says("viscous_flux.u"));
}

TEST_CASE("first derivatives in rhs take in the jumps") {
  const Expr moved = sin(2 * pi() * (x() - t()));
  CHECK(error_at(0.5, {.fields = {kU}, .rhs = {{"u", -grad(kU)}}, .wave_speed = 1}, moved, 2e-3) < 1e-5);
  // Neither this diffusion nor this flux would carry the wave from one element to the next.
  CHECK(error_at(0.5, {.fields = {kU}, .rhs = {{"u", -grad(kU)}}, .viscous_flux = {{"u", 1e-9 * grad(kU)}}},
                 moved, 2e-3) < 1e-4);
  CHECK(
      error_at(0.5,
               {.fields = {kU}, .flux = {{"u", 0.1 * kU}}, .rhs = {{"u", -0.9 * grad(kU)}}, .wave_speed = 1},
               moved, 2e-3) < 1e-5);

  for (const Expr& rate : {-grad(kU), weak_div(kU), -weak_div(grad(kU))})
    CHECK_THROWS_WITH(right_hand_side({.fields = {kU}, .rhs = {{"u", rate}}}), says("no terms on faces"));
}

TEST_CASE("derivatives that do not feed back need no terms on faces") {
  const Expr w = input("w");
  State state(Discretization(box_mesh({.cells = {2}}), 3, on_host()), {{"u", pow(x(), 3)}, {"w", 0.0}});
  Stepper(lsrk4(), right_hand_side({.fields = {kU, w}, .rhs = {{"w", grad(kU) + div(grad(kU))}}}), 1.0)
      .advance(state, 1.0);
  CHECK(value_of(norm(w - 3 * x() * x() - 6 * x()), state) < 1e-12);
}

TEST_CASE("a rule too weak for a linear flux is refused") {
  const auto rates = [](int dimension, int quadrature) {
    const Discretization dg(periodic_box(dimension, 2), 3, on_host());
    ConservationLaw law = Model("advection", dimension, {{"velocity", 1}}).law();
    law.quadrature = quadrature;
    return bind(right_hand_side(law), dg)({{"u", noise(dg)}}).at("u").values();
  };
  CHECK_THROWS_WITH(rates(1, 3), says("at least 6"));
  CHECK_THROWS_WITH(rates(2, 4), says("at least 6"));
  CHECK(distance(rates(1, 4), rates(1, 0)) < 1e-12);  // Gauss's rule of three points.
}

TEST_CASE("the interior penalty scheme is stable with any penalty, and needs a linear flux") {
  ConservationLaw law{.fields = {kU},
                      .viscous_flux = {{"u", 0.01 * grad(kU)}},
                      .viscous_scheme = ViscousScheme::InteriorPenalty,
                      .penalty = 0.01};
  CHECK(error_at(0.2, law, exp(-0.04 * pi() * pi() * t()) * kSine, 5e-4) < 1e-5);

  law.viscous_flux = {{"u", (1 + kU * kU) * where(kU > 0, grad(kU), grad(kU * kU) / 2)}};
  CHECK_NOTHROW(right_hand_side(law));
  for (const Expr& flux : {length(grad(kU)) * grad(kU), grad(kU) / (1 + grad(kU)), max(grad(kU), 0)}) {
    law.viscous_flux = {{"u", flux}};
    CHECK_THROWS_WITH(right_hand_side(law), says("linear in the derivatives"));
  }
}

TEST_CASE("without a flow, a boundary that gives no value is insulated") {
  const ConservationLaw law{
      .fields = {kU}, .boundaries = {{"default", {}}}, .viscous_flux = {{"u", grad(kU)}}};
  const State end = evolved(law, {Discretization(box_mesh({.cells = {2}}), 2, on_host()), {{"u", x()}}}, 1.0);
  // The slowest mode has decayed by exp(-π²).
  CHECK(value_of(norm(kU - 0.5), end) < 1e-4);
}

TEST_CASE("the tools for shocks take no negative numbers") {
  CHECK_THROWS_WITH(parse("artificial_viscosity(s, 1, -0.25)"), says("strength") && says("0 or more"));
  CHECK_THROWS_WITH(parse("artificial_viscosity(s, 1, 0.25, -1)"), says("threshold"));
  CHECK_THROWS_WITH(parse("limiter_factor(u, -1e-10)"), says("floor"));
  // Strength × speed × 2r / N, in full.
  const Discretization dg(box_mesh({.cells = {2}}), 2, on_host());
  CHECK(dg.evaluate(parse("minimum(artificial_viscosity(1, 1, a, a))"), {{"a", -0.1}}).value() ==
        Approx(0.025));
}

}  // namespace opflow::test
