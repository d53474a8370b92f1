#include <opflow/core/expr/shocks.hpp>

#include <opflow/core/base/error.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/equations.hpp"

namespace opflow::test {
namespace {

Mesh segment(double lower, double upper) {
  return box_mesh({.cells = {1}, .lower = {lower}, .upper = {upper}});
}

Expr kept_positive(const Expr& u, double floor, int quadrature = 0) {
  return scale_about_mean(u, limiter_factor(u, floor, quadrature));
}

/// The longest forward Euler step that docs/shocks.md allows, for a unit speed and inradius.
double positive_step(int dimension, int order) {
  const int half = order / 2;
  return 1.0 / ((half + 1) * (order - half + dimension));
}

}  // namespace

TEST_CASE("the shock sensor is the highest degree's share, at any magnitude") {
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const double scale = GENERATE(1e-25, 1.0, -1e30);
  const auto sensor = [&](int order, const Expr& field) {
    const Discretization dg(segment(-1, 1), order, on_host(precision));
    return dg.evaluate(parse("shock_sensor(u)"), {{"u", dg.interpolate(scale * field)}}).values()[0];
  };
  // Legendre's polynomial of degree k has a mean square of 1 / (2k + 1).
  const Expr p2 = (3 * x() * x() - 1) / 2;
  CHECK(sensor(1, 1 + x()) == Approx(0.25));
  CHECK(sensor(2, 1 + p2) == Approx(1.0 / 6));
  CHECK(sensor(2, stack({1 + x(), p2})) == Approx(3.0 / 23));
  CHECK(sensor(3, 1 + p2) < 1e-12);
  CHECK(sensor(1, 0) == 0);
}

TEST_CASE("artificial viscosity rises from nothing to strength x speed x h / N") {
  // Half a unit square has an inradius of 1 - sqrt(1/2).
  const Discretization dg(box_mesh({.cells = {1, 1}}), 2, on_host());
  const double full = 3 * (2 - std::numbers::sqrt2) / 2, middle = 0.01 / 16;
  const auto viscosity = [&](const char* text, double sensor) {
    return dg.evaluate(parse(text), {{"s", sensor}}).values()[0];
  };
  const char* const standard = "artificial_viscosity(s, -3 * x)";
  CHECK(viscosity(standard, 0) == 0);
  CHECK(viscosity(standard, middle / 11) == 0);
  CHECK(viscosity(standard, middle) == Approx(full / 8));
  CHECK(viscosity(standard, middle * 11) == Approx(full / 4));
  CHECK(viscosity("artificial_viscosity(s, 3, 2, 16)", 1) == Approx(full));
}

TEST_CASE("the automatic step follows the artificial viscosity") {
  const Discretization dg(periodic_box(1, 8), 3, on_host());
  const Expr u = input("u");
  const auto first_step = [&](const Expr& initial, double strength) {
    ConservationLaw law = advection(1);
    law.viscous_flux = {{"u", artificial_viscosity(shock_sensor(u), 1, strength) * grad(u)}};
    State state(dg, {{"u", initial}});
    Stepper(ssprk3(), right_hand_side(law), automatic_step(law)).advance(state, Steps{1});
    return state.time();
  };
  const Expr smooth = 2 + sin(2 * pi() * x()), jump = where(x() < 0.3, 1, 0);
  const double inviscid = first_step(jump, 0);
  CHECK(first_step(smooth, 1) == Approx(inviscid));
  CHECK(first_step(jump, 1) < 0.6 * inviscid);
  // The rates of transport and of diffusion add up.
  CHECK(1 / first_step(jump, 2) - 1 / inviscid ==
        Approx(2 * (1 / first_step(jump, 1) - 1 / inviscid)).epsilon(0.15));
}

TEST_CASE("the limiter keeps means, and elements that need nothing, on curved meshes too") {
  const int d = GENERATE(2, 3), quadrature = GENERATE(0, 8);
  CAPTURE(d, quadrature);
  const Discretization dg(bent_box(d, 3, 2), 3, on_host());
  const Expr u = input("u"), v = input("v"), needs_nothing = in_region("odd");
  Fields given{{"u", dg.interpolate(where(needs_nothing, 9, 0.9) + u, {{"u", noise(dg)}})}};
  given.emplace("v", dg.evaluate(kept_positive(u, 0.01, quadrature), given));
  const auto value = [&](const Expr& e) { return dg.evaluate(e, given).value(); };

  REQUIRE(value(minimum(u)) < 0);
  CHECK(value(maximum(abs(element_mean(v) - element_mean(u)))) < 1e-14);
  CHECK(value(maximum(where(needs_nothing, abs(v - u), 0))) == 0);
  Expr least = minimum(v);
  if (quadrature)
    least = min(least,
                min(minimum(on_quadrature(v, quadrature)), minimum(on_quadrature(interior(v), quadrature))));
  CHECK(value(least) == Approx(0.01).epsilon(1e-10));
}

TEST_CASE("the limiter sees a dip between positive nodes") {
  const Discretization dg(box_mesh({.cells = {1, 1}}), 2, on_host());
  const Expr at_corner = abs(x() - 0.5) + abs(y() - 0.5) > 0.9;
  // A quadratic's mean is that of the edges' midpoints, 0.01. By Simpson's rule the faces' is 0.34, and with
  // a share of 1/3 for them the remainder lies 0.165 below the mean.
  const Fields given{{"u", dg.interpolate(where(at_corner, 1, 0.01))}};
  CHECK(dg.evaluate(limiter_factor(input("u"), 0), given).values()[0] == Approx(0.01 / 0.165));
}

TEST_CASE("the limiter leaves alone any polynomial that is nowhere negative") {
  const int d = GENERATE(1, 2, 3), order = GENERATE(1, 2, 3, 4, 5);
  CAPTURE(d, order);
  const Discretization dg(rough_box(d, d == 1 ? 300 : 6 - d), order, on_host());
  const Expr u = input("u"), square = pow(project_to_order(u, order / 2), 2) * (order % 2 ? x() : 1);
  const Fields given{{"u", dg.evaluate(square + 1e-12, {{"u", noise(dg)}})}};
  CHECK(dg.evaluate(minimum(limiter_factor(u, 0)), given).value() == 1);
}

TEST_CASE("after the limiter, a step of the documented size keeps all means positive") {
  const int d = GENERATE(1, 2, 3), order = GENERATE(1, 2, 3, 4, 6),
            quadrature = GENERATE(0, 1) * std::max(9, 2 * order);
  const std::vector<double>& weights = reference_element(default_shape(d), order).by_face[0].weights;
  if (quadrature == 0 && std::ranges::min(weights) < -1e-14) return;
  CAPTURE(d, order, quadrature);
  const Discretization dg(rough_box(d, d == 1 ? 200 : 6 - d), order, on_host());
  ConservationLaw law = advection(d);
  law.quadrature = quadrature;
  const Expr u = input("u"), rate = right_hand_side(law).results()[0].second;

  // Tall spikes, with a mean that is barely positive.
  const Expr spikes = pow(u, 9) - element_mean(pow(u, 9)) + 1e-4;
  const Fields rough{{"u", dg.evaluate(spikes, {{"u", noise(dg)}})}};
  const Fields limited{{"u", dg.evaluate(kept_positive(u, 1e-12, quadrature), rough)}};
  const Expr radius = d * element_volume() / element_integral(interior(1));
  const Expr dt = positive_step(d, order) * radius / std::sqrt(d);
  const Expr least_mean = minimum(element_mean(u + dt * rate));
  CHECK(dg.evaluate(least_mean, rough).value() < 0);
  CHECK(dg.evaluate(least_mean, limited).value() > 0);
}

TEST_CASE("the manual's bounds on cfl and on the faces' weights hold at every order") {
  for (int d = 1; d <= 3; ++d)
    for (int order = 1; order <= ReferenceElement::kMaxOrder; ++order) {
      CAPTURE(d, order);
      const Discretization dg(periodic_box(d, 1), order, on_host());
      State state(dg, {{"u", 1.0}});
      Stepper(ssprk3(), {{"u", 0.0}}, AutomaticStep{Expr(1), 0.55}).advance(state, Steps{1});
      CHECK(state.time() < positive_step(d, order) * inradius(dg.mesh(), 0));
      CHECK((std::ranges::min(reference_element(default_shape(d), order).by_face[0].weights) < -1e-14) ==
            (d == 3 && order >= 4 && order % 2 == 0));
    }
}

TEST_CASE("a wave that touches its bounds stays within them, and converges at order N + 1") {
  const Expr u = input("u"), wave = (1 + sin(2 * pi() * (x() - t()))) / 2;
  const Expr bounded = scale_about_mean(u, limiter_factor(stack({u, 1 - u}), 1e-13));
  const auto run = [&](const Method& method, int cells) {
    const Discretization dg(periodic_box(1, cells), 2, on_host());
    State state(dg, {{"u", wave}});
    double excess = -1;
    const Observer bounds{.on_step = [&](const StepRecord& r) { excess = std::max(excess, r.monitors[0]); },
                          .monitors = {{"excess", maximum(max(-u, u - 1))}}};
    Stepper(method, right_hand_side(advection(1)), AutomaticStep{Expr(1), 0.25})
        .advance(state, 0.25, {bounds});
    return std::pair(excess, state.evaluate({{"error", norm(u - wave)}}).at("error").value());
  };
  const Method limited = ssprk3().after_stage({{"u", bounded}});
  const auto [coarse_excess, coarse] = run(limited, 16);
  const auto [fine_excess, fine] = run(limited, 32);
  CHECK(run(ssprk3(), 32).first > 1e-7);
  CHECK(std::max(coarse_excess, fine_excess) <= 0);
  CHECK(std::log2(coarse / fine) > 2.8);
}

TEST_CASE("each constraint is met on the state that the earlier ones leave") {
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const Discretization dg(rough_box(2, 4), 3, on_host(precision));
  const Expr rho = input("rho", Domain::volume()), m = input("m"), energy = input("energy");
  const Expr p = keep((input("gamma") - 1) * (energy - dot(m, m) / (2 * rho)), "p");
  const Expr factor = limiter_factor(stack({rho, p}), 1e-4), u = input("u");
  const Fields given{{"rho", dg.evaluate(0.8 + u, {{"u", noise(dg)}})},
                     {"m", noise(dg, Shape{2}, 2)},
                     {"energy", dg.evaluate(2 + u, {{"u", noise(dg, {}, 3)}})},
                     {"gamma", 1.4}};
  Fields limited = given;
  for (const char* name : {"rho", "m", "energy"})
    limited.at(name) = dg.evaluate(scale_about_mean(input(name), factor), given);
  for (const Expr& positive : {rho, p}) {
    CHECK(dg.evaluate(minimum(positive), given).value() < 0);
    CHECK(dg.evaluate(minimum(positive), limited).value() > 0.99e-4);
  }
}

TEST_CASE("a mean within the floor of zero is flattened, and one below that ends the run") {
  const Discretization dg(periodic_box(1, 8), 2, on_host());
  const Expr u = input("u");
  const auto factor = [&](const Expr& field) {
    return dg.evaluate(limiter_factor(u, 1e-6), {{"u", dg.interpolate(field)}}).values()[0];
  };
  CHECK(factor(0) == 0);
  CHECK(factor(x() - 0.0625 - 1e-7) == 0);
  CHECK(std::isnan(factor(x() - 0.0625 - 1e-5)));

  Stepper too_long(ssprk3().after_stage({{"u", kept_positive(u, 1e-12)}}), right_hand_side(advection(1)),
                   0.2);
  State pulse(dg, {{"u", where(element_mean(x()) < 0.5, 1, 0)}}), negative(dg, {{"u", x() - 0.5}});
  CHECK_THROWS_WITH(too_long.advance(pulse, 1.0), says("step 1,") && says("is unstable"));
  Stepper draining(ssprk3().after_stage({{"u", kept_positive(u, 1e-12)}}), {{"u", -1}}, 0.2);
  CHECK_THROWS_WITH(draining.advance(pulse, 1.0), says("step 1,") && says("mean breaks a constraint"));
  CHECK_THROWS_WITH(too_long.advance(negative, 1.0), says("step 0,") && says("mean breaks a constraint"));
}

TEST_CASE("mistakes in a limiter are named") {
  CHECK_THROWS_WITH(parse("limiter_factor(u - x, 0)"), says("column 20") && says("cannot depend on 'x'"));
  CHECK_THROWS_WITH(parse("limiter_factor([u, u < 1], 0)"), says("'u < 1' is a condition"));
  CHECK_THROWS_WITH(parse("limiter_factor(u, 0, 2.5)"), says("'2.5' is not the degree of a quadrature rule"));
  CHECK_THROWS_WITH(parse("limiter_factor(u)"), says("limiter_factor(constraints, floor, quadrature)"));
}

}  // namespace opflow::test
