// The entropy of shallow water and of Burgers' equation is their energy. Only dissipation changes it.
#include "running.hpp"
#include "support/shapes.hpp"

namespace opflow::test {
namespace {

/// Periodic: segments, or curved quadrilaterals beside straight ones.
Discretization with_lines(int dimension) {
  const Sample curved{Cells::Quadrilaterals, Form::Curved, 3, /*periodic=*/true, /*partly=*/true};
  return {dimension == 1 ? periodic_box(1, 5) : sample_mesh(curved), 3, on_host()};
}

/// From -1 to 1. It is not resolved, and jumps on every face.
Expr rough(double seed) { return sin(seed * (31 * x() + 170 * element_mean(x() * x()))); }

/// The rate of an energy whose derivatives by the fields are `by_field`.
double power(const ConservationLaw& law, const State& state, const Model::Values& by_field) {
  const Operator rates = right_hand_side(law);
  Expr density = 0;
  for (const auto& [name, rate] : rates.results()) density += dot(by_field.at(name), rate);
  return value_of(integral(density), state);
}

ConservationLaw without_dissipation(ConservationLaw law) {
  law.numerical_flux = law.two_point_flux;
  return law;
}

}  // namespace

TEST_CASE("shallow water conserves its energy over a rough bottom, but for the dissipation on faces") {
  const int dimension = GENERATE(1, 2);
  CAPTURE(dimension);
  const Expr velocity = dimension == 1 ? rough(2) : stack({rough(2), rough(3) * y()});
  const auto check = [&](const Expr& bottom, bool has_steps) {
    const Model::Values parameters{{"gravity", 2}, {"bottom", bottom}};
    const Model water("shallow_water", dimension, parameters);
    const State state(with_lines(dimension), water.state({{"h", 1 + rough(1) / 2}, {"u", velocity}}));
    const Expr u = water["u"];
    const Model::Values by_field{{"h", 2 * water["surface"] - dot(u, u) / 2}, {"m", u}};
    // The terms are of the size 100.
    CHECK(std::abs(power(without_dissipation(water.law()), state, by_field)) < 1e-12);
    if (!has_steps) CHECK(power(water.law(), state, by_field) < -0.1);
  };
  check(0.3 * sin(14 * pi() * x()), false);
  check(0.3 * sin(14 * pi() * x() + 170 * element_mean(x())), true);
}

TEST_CASE("Burgers' equation conserves its energy, but for the dissipation on faces") {
  const int dimension = GENERATE(1, 2);
  CAPTURE(dimension);
  const Model burgers("burgers", dimension), central("burgers", dimension, {}, {{"volume_flux", "central"}});
  const State state(with_lines(dimension), {{"u", rough(1)}});
  const Model::Values by_field{{"u", burgers["u"]}};
  CHECK(std::abs(power(without_dissipation(burgers.law()), state, by_field)) < 1e-13);
  CHECK(power(burgers.law(), state, by_field) < -0.01);

  ConservationLaw aliased = central.law();
  aliased.numerical_flux = burgers.law().two_point_flux;
  CHECK(std::abs(power(aliased, state, by_field)) > 1e-3);
}

TEST_CASE("a two-point flux that replaces a model's is checked, and serves on faces too") {
  const Model burgers("burgers", 1);
  const Expr u = burgers["u"];
  ConservationLaw law = burgers.law();
  law.shock_capturing = ShockCapturing::Never;
  law.wave_speed = 0;
  const State state(with_lines(1), {{"u", rough(1)}});
  law.two_point_flux.at("u") = (2 * pow(avg(u), 2) + avg(u * u)) / 6 * normal();
  CHECK(std::abs(power(law, state, {{"u", u}})) < 1e-13);
  law.two_point_flux.at("u") = avg(u * u) * normal();
  CHECK_THROWS_WITH(evolved(law, state, 0.1), Catch::Contains("not consistent"));
}

TEST_CASE("a flux that replaces a model's replaces its two-point flux too") {
  const Model burgers("burgers", 1);
  ConservationLaw law = burgers.law();
  law.flux.at("u") = 3 * burgers["u"];
  law.wave_speed = 3;
  const Expr hump = x() * (1 - x());
  const Expr rate = right_hand_side(law).results()[0].second;
  CHECK(value_of(maximum(abs(rate + 3 * (1 - 2 * x()))), State(with_lines(1), {{"u", hump}})) < 1e-12);
}

TEST_CASE("a user's numerical flux for shallow water leaves the bottom to the model") {
  const Expr bottom = where(x() < 0.5, -1, -0.4) + 0.2 * sin(5 * x());
  const Model water("shallow_water", 1, {{"bottom", bottom}});
  const Boundaries copies{{"default", {}}};
  ConservationLaw law = water.law({{"default", "wall"}});
  law.numerical_flux = {{"m", avg(9.81 * pow(water["h"], 2) / 2, copies) * normal()}};
  law.quadrature = GENERATE(0, 7);
  const State lake(Discretization(box_mesh({.cells = {4}}), 3, on_host()),
                   water.state({{"h", -bottom}, {"u", 0}}));
  CHECK(magnitude(lake.evaluate(right_hand_side(law)).at("m").values()) < 1e-11);
}

}  // namespace opflow::test
