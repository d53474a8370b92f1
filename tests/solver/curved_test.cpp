#include <opflow/core/expr/parser.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/equations.hpp"

namespace opflow::test {
namespace {

/// With both groups of elements.
Mesh partly_bent(int dimension, int order) { return bent_box(dimension, dimension == 2 ? 6 : 3, order); }

ConservationLaw gas_between_walls(int dimension) {
  ConservationLaw law = euler(dimension);
  const Expr m = input("m"), n = normal();
  law.boundaries = {{"default", {{"m", m - 2 * dot(m, n) * n}}}};
  return law;
}

}  // namespace

TEST_CASE("integrals over a curved disk are those of a circle") {
  const Discretization dg(disk(4, 4), 4, on_host());
  CHECK(dg.mesh().curved_count() == 24);
  const auto value = [&](const Expr& e) { return dg.evaluate(e).value(); };
  const Expr rim = jump(input("one"), {{"default", {{"one", 0}}}});
  constexpr double kPi = std::numbers::pi;
  // The rim strays from the circle by about 1e-7, to either side.
  CHECK(value(integral(1)) == Approx(kPi).epsilon(1e-8));
  CHECK(value(sum(element_volume())) == Approx(dg.mesh().measure()).epsilon(1e-14));
  CHECK(value(integral(on_quadrature(x() * x(), 12))) == Approx(kPi / 4).epsilon(1e-8));
  CHECK(value(norm(x())) == Approx(std::sqrt(kPi / 4)).epsilon(1e-8));
  const Fields one{{"one", dg.interpolate(1)}};
  CHECK(dg.evaluate(integral(rim), one).value() == Approx(2 * kPi).epsilon(1e-8));
  CHECK(dg.evaluate(norm(rim * x()), one).value() == Approx(std::sqrt(kPi)).epsilon(1e-8));
  CHECK(dg.evaluate(maximum(rim * length(normal() - position(2))), one).value() < 1e-5);
}

TEST_CASE("the identities of calculus hold on curved elements") {
  const int d = GENERATE(2, 3);
  const auto [order, geometric] = GENERATE(table<int, int>({{1, 4}, {3, 2}, {3, 3}}));
  CAPTURE(d, order, geometric);
  const Discretization dg(partly_bent(d, geometric), order, on_host());
  REQUIRE(dg.mesh().curved_count() > 0);
  const Fields given{{"u", noise(dg)}, {"v", noise(dg, Shape{d}, 2)}};
  const auto error = [&](const char* text) { return magnitude(dg.evaluate(parse(text), given).values()); };
  CHECK(error("lift(dot(interior(v), n)) - weak_div(v) - div(v)") < 1e-10);
  CHECK(error("inverse_mass(mass(u)) - u") < 1e-12);
  CHECK(error("sum(u * mass(u)) - norm(u)^2") < 1e-14);
  CHECK(error("sum(mass(u)) - integral(u)") < 1e-14);
  CHECK(error("sum(u * mass(weak_div(v))) - sum(dot(grad(u), mass(v)))") < 1e-12);
  CHECK(error("element_integral(div(v)) - element_integral(dot(interior(v), n))") < 1e-13);
  CHECK(error("element_mean(exponential_filter(u, 0, 2) - u)") < 1e-14);
  CHECK(error("project(on_quadrature(u, 15)) - u") < 1e-11);
  if (order >= geometric) CHECK(error("grad(2 * x - y)[0] - 2") < 1e-11);
}

TEST_CASE("on curved elements a constant state stays constant, and walls keep mass and energy in") {
  const int d = GENERATE(2, 3);
  const auto [order, geometric, quadrature] =
      GENERATE(table<int, int, int>({{1, 4, 0}, {2, 3, 0}, {2, 3, 6}}));
  CAPTURE(d, order, geometric, quadrature);
  const Discretization dg(partly_bent(d, geometric), order, on_host());
  const auto state = [&](double roughness) {
    const auto around = [&](double mean, const Shape& shape, unsigned seed) {
      return dg.evaluate(mean + roughness * input("r"), {{"r", noise(dg, shape, seed)}});
    };
    return Fields{{"rho", around(1, {}, 1)}, {"m", around(0.3, {d}, 2)}, {"energy", around(3, {}, 3)}};
  };
  ConservationLaw law = gas_between_walls(d);
  law.quadrature = quadrature;
  const Fields rates = bind(right_hand_side(law), dg)(state(0.1));
  for (const char* name : {"rho", "energy"})
    CHECK(std::abs(dg.evaluate(integral(input(name)), rates).value()) <
          1e-15 * magnitude(rates.at(name).values()));

  law.boundaries = {{"default", {}}};
  for (const auto& [name, rate] : bind(right_hand_side(law), dg)(state(0)))
    CHECK(magnitude(rate.values()) < 1e-11);
}

TEST_CASE("with a central flux, sound keeps its energy on curved elements") {
  const int d = GENERATE(2, 3);
  const Discretization dg(partly_bent(d, 3), 2, on_host());
  ConservationLaw law = acoustics(d);
  law.wave_speed = Expr(0);
  Fields all{{"p", noise(dg)}, {"u", noise(dg, Shape{d}, 2)}};
  for (const auto& [name, rate] : bind(right_hand_side(law), dg)(all)) all.emplace("d" + name, rate);
  const double exchanged = dg.evaluate(parse("sum(p * mass(dp))"), all).value();
  CHECK(std::abs(exchanged) > 1e-2);
  CHECK(std::abs(exchanged + dg.evaluate(parse("sum(dot(u, mass(du)))"), all).value()) < 1e-12);
}

TEST_CASE("a mode of the curved disk converges at the full rate") {
  const int order = GENERATE(2, 3, 4);
  // p = J0(kr) cos(kt) with J0'(k) = 0, by its series.
  constexpr double kWavenumber = 3.8317059702075123;
  const Expr quarter = kWavenumber * kWavenumber * (x() * x() + y() * y()) / 4;
  Expr bessel = 1;
  for (int term = 18; term > 0; --term) bessel = 1 - quarter * bessel / (term * term);
  const auto error = [&](int rings) {
    const Discretization dg(disk(rings, order), order, on_host());
    State state(dg, {{"p", bessel}, {"u", stack({0, 0})}});
    Stepper(lsrk4(), right_hand_side(acoustics(2)), AutomaticStep{1}).advance(state, 0.2);
    return state.evaluate({{"e", norm(on_quadrature(input("p") - bessel * cos(kWavenumber * t()), 12))}})
        .at("e")
        .value();
  };
  CHECK(std::log2(error(4) / error(8)) > order + 0.7);
}

TEST_CASE("a rule too coarse for the metric is refused") {
  ConservationLaw law = acoustics(2);
  law.quadrature = 4;
  const Discretization dg(disk(1, 4), 2, on_host());
  CHECK_THROWS_WITH(bind(right_hand_side(law), dg)({{"p", noise(dg)}, {"u", noise(dg, Shape{2})}}),
                    says("a degree of 5 or more"));
}

}  // namespace opflow::test
