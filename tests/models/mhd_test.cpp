// Ideal magnetohydrodynamics.
#include "entropy.hpp"
#include "support/specimens.hpp"

namespace opflow::test {
namespace {

/// With no smoothness at all, and a divergence everywhere.
State rough_plasma(const Model& plasma, const Discretization& dg) {
  const Expr a = input("a");
  NamedExprs values =
      plasma.state({{"rho", exp(a[0] / 2)}, {"u", input("u")}, {"p", 1 + exp(a[1] / 2)}, {"B", input("b")}});
  values.back().second = a[2] / 2;  // psi
  return {dg,
          values,
          {{"a", noise(dg, Shape{3}, 1)}, {"u", noise(dg, Shape{3}, 2)}, {"b", noise(dg, Shape{3}, 3)}}};
}

/// A circularly polarised Alfvén wave is exact at any amplitude. This one runs along the box's diagonal.
NamedExprs alfven_wave(const Model& plasma, int d) {
  const Expr along = stack({1, d > 1 ? 1 : 0, d > 2 ? 1 : 0}) / std::sqrt(d);
  const Expr first = stack({d > 1 ? -1 : 0, 1, 0}) / std::sqrt(d > 1 ? 2 : 1);
  const Expr phase = 2 * pi() * (dot(position(d), 1 + 0 * position(d)) - std::sqrt(d) * t());
  const Expr swing = 0.3 * (sin(phase) * first + cos(phase) * cross(along, first));
  return plasma.state({{"rho", 1}, {"u", -swing}, {"p", 0.5}, {"B", along + swing}});
}

/// The share of a divergence that is left after sound has crossed the box twice. The box has that size, and
/// the plasma that speed of sound.
double divergence_left(const Mesh& box, const Model::Values& parameters, double size, double speed) {
  const Model plasma("mhd", 2, parameters);
  const Expr b = speed * stack({0.2 + 0.01 * sin(2 * pi() * x() / size), 0, 0});
  const State start(Discretization(box, 2, on_host()),
                    plasma.state({{"rho", 1}, {"u", 0}, {"p", 0.6 * speed * speed}, {"B", b}}));
  const Expr error = sqrt(pow(norm(plasma["div_B"]), 2) + pow(norm(grad(plasma["psi"])), 2));
  return value_of(error, evolved(plasma.law(), start, 2 * size / speed)) / value_of(error, start);
}

}  // namespace

TEST_CASE("an Alfven wave converges, on lines and off them") {
  const auto [d, element, cells] =
      GENERATE(table<int, std::string, int>({{1, "simplex", 6}, {2, "quadrilateral", 4}, {2, "simplex", 4}}));
  CAPTURE(d, element);
  const Model plasma("mhd", d);
  const NamedExprs exact = alfven_wave(plasma, d);
  Box box{.cells = std::vector(d, 0), .periodic = {true}, .element = element};
  const auto error = [&](int count) {
    std::ranges::fill(box.cells, count);
    State state(Discretization(box_mesh(box), 3, on_host()), exact);
    Stepper(lsrk4(), right_hand_side(plasma.law()), 0.025 / count).advance(state, 0.2);
    Expr squares = 0;
    for (const auto& [name, value] : exact) squares += pow(norm(input(name) - value), 2);
    return std::sqrt(value_of(squares, state));
  };
  CHECK(std::log2(error(cells) / error(2 * cells)) > 3.5);
}

TEST_CASE("an oblique Alfven wave has its exact rates in three dimensions") {
  const std::string element = GENERATE("hexahedron", "simplex");
  const Model plasma("mhd", 3);
  const NamedExprs exact = alfven_wave(plasma, 3);
  const Model::Condition outside{"default", "", {exact.begin(), exact.end()}};
  const Box box{.cells = {1, 1, 1}, .upper = {0.02, 0.03, 0.02}, .element = element};
  const State state(Discretization(box_mesh(box), 5, on_host()), exact);
  // The rates are about 3, and the box is a few hundredths of a wavelength.
  for (const auto& [name, value] : exact) {
    const Expr error = rate_of(plasma[name], plasma.law({outside})) - tangent(value, t(), 1);
    CHECK(value_of(maximum(length(error)), state) < 1e-4);
  }
}

TEST_CASE("without dissipation a plasma conserves its entropy on a curved mesh, and with it gains some") {
  const int d = GENERATE(1, 2, 3);
  CAPTURE(d);
  const Model undamped("mhd", d, {{"cleaning_rate", 0}}), plasma("mhd", d);
  const State state = rough_plasma(plasma, {curved_lines(d, /*periodic=*/true), 3, on_host()});
  CHECK(entropy_production(plasma, undamped.law(), state) > 1e-2);

  ConservationLaw law = undamped.law();
  law.numerical_flux = law.two_point_flux;
  CHECK(std::abs(entropy_production(plasma, law, state)) < 1e-14);
  law.rhs = plasma.law().rhs;
  CHECK(entropy_production(plasma, law, state) > 1e-5);
}

TEST_CASE("a plasma's nonconservative terms are the same on lines and off them") {
  // The flow carries a divergence along, with no force and no change of pressure. In conservation form B
  // would stand still.
  const auto [element, quadrature] = GENERATE(table<std::string, int>(
      {{"quadrilateral", 0}, {"quadrilateral", 10}, {"simplex", 0}, {"simplex", 10}}));
  CAPTURE(element, quadrature);
  const Model plasma("mhd", 2, {{"cleaning_speed", 0}});
  const Expr b = 1 + x() / 2, psi = 0.3 * x() * y();
  const Model::Values fields{{"rho", 1},
                             {"m", stack({2, 1, 0})},
                             {"E", 5 + (b * b + psi * psi) / 2},
                             {"B", stack({b, 0, 0})},
                             {"psi", psi}};
  ConservationLaw law = plasma.law({{"default", "", fields}});
  law.quadrature = quadrature;
  const State state(Discretization(box_mesh({.cells = {2, 2}, .element = element}), 5, on_host()),
                    plasma.state(fields));
  const auto error = [&](const Expr& density, const Expr& expected) {
    return value_of(norm(rate_of(density, law) - expected), state);
  };
  CHECK(error(plasma["B"], stack({-1, 0, 0})) < 1e-10);
  CHECK(error(plasma["psi"], -0.3 * (2 * y() + x())) < 1e-10);
  CHECK(error(plasma["m"], stack({0, 0, 0})) < 1e-10);
  CHECK(error(plasma["p"], 0) < 1e-10);
}

TEST_CASE("a jump in the normal field travels with the flow, on any shape") {
  const std::string element = GENERATE("quadrilateral", "simplex");
  const Model plasma("mhd", 2, {{"cleaning_speed", 0}});
  const Discretization dg(box_mesh({.cells = {2, 1}, .element = element}), 2, on_host());
  const Expr b = where(element_mean(x()) < 0.5, 1.5, 1);
  const State state(dg,
                    plasma.state({{"rho", 1}, {"u", stack({2, 0, 0})}, {"p", 1}, {"B", stack({b, 0, 0})}}));
  CHECK(value_of(integral(rate_of(plasma["B"][0], plasma.law({{"default", "", {}}}))), state) ==
        Approx(2 * 0.5));
}

TEST_CASE("an error in the divergence fades, alike in any units") {
  const std::string element = GENERATE("quadrilateral", "simplex");
  const auto box = [&](double size) {
    return box_mesh({.cells = {4, 1}, .upper = {size, size / 4}, .periodic = {true}, .element = element});
  };
  const double left = divergence_left(box(1), {}, 1, 1);
  // A wave that is damped at the rate 4 or more falls to about exp(-4 * 2 / 2).
  CHECK(left < 0.03);
  CHECK(divergence_left(box(1e6), {}, 1e6, 1e-3) == Approx(left).epsilon(1e-3));
  CHECK(divergence_left(box(1), {{"cleaning_speed", 0}}, 1, 1) > 0.9);
}

TEST_CASE("a plasma's walls keep its mass and energy, and only add to its entropy") {
  const std::string wall = GENERATE("wall", "line_tied_wall");
  const Model plasma("mhd", 2, {{"cleaning_rate", 0}});
  // The field has no divergence and no jumps inside, so all that is produced comes from the walls.
  const State state(
      Discretization(curved_lines(2, /*periodic=*/false), 3, on_host()),
      plasma.state({{"rho", 1 + x()},
                    {"u", stack({y() - x(), 0.3, x()})},
                    {"p", 2 - y()},
                    {"B", wall == "wall" ? stack({0, 0, 1 + x()}) : stack({0.5, 0.4, 1 + x()})}}));
  const ConservationLaw law = plasma.law({{"default", wall}});
  CHECK(std::abs(value_of(integral(rate_of(plasma["rho"], law)), state)) < 1e-12);
  CHECK(std::abs(value_of(integral(rate_of(plasma["E"], law)), state)) < 1e-12);
  CHECK(entropy_production(plasma, law, state) > 1e-3);
}

TEST_CASE("Brio and Wu's tube has its plateaus, on lines and off them") {
  const bool is_over_integrated = GENERATE(false, true);
  CAPTURE(is_over_integrated);
  const Model plasma("mhd", 1, {{"gamma", 2}});
  const auto sides = [](double left, double right) { return where(element_mean(x()) < 0.5, left, right); };
  const State start(
      Discretization(box_mesh({.cells = {100}}), 2, on_host()),
      plasma.state(
          {{"rho", sides(1, 0.125)}, {"u", 0}, {"p", sides(1, 0.1)}, {"B", stack({0.75, sides(1, -1), 0})}}));
  ConservationLaw law = plasma.law({{"default", "transmissive"}});
  if (is_over_integrated) law.quadrature = 6;
  const State end = evolved(law, start, 0.1);

  // From first-order finite volumes on 8000 cells. Each lies between two of the five waves.
  struct Plateau {
    double x, rho, p, across;
  };
  for (const Plateau& plateau : {Plateau{0.44, 0.674, 0.455, 0.581},
                                 {0.52, 0.687, 0.516, -0.534},
                                 {0.6, 0.235, 0.518, -0.533},
                                 {0.73, 0.117, 0.0878, -0.904}}) {
    CAPTURE(plateau.x);
    const auto at = [&](const Expr& e) { return value_of(probe(e, stack({plateau.x})), end); };
    CHECK(at(plasma["rho"]) == Approx(plateau.rho).epsilon(0.03));
    CHECK(at(plasma["p"]) == Approx(plateau.p).epsilon(0.03));
    CHECK(at(plasma["B"][1]) == Approx(plateau.across).epsilon(0.03));
  }
  CHECK(value_of(maximum(abs(plasma["B"][0] - 0.75)), end) < 1e-12);
}

TEST_CASE("the error in the divergence of a steepening flow is no instability") {
  const Model plasma("mhd", 2);
  const Expr swirl = -sin(2 * pi() * y());
  const State start(
      Discretization(box_mesh({.cells = {64, 64}, .periodic = {true}, .element = "quadrilateral"}), 3),
      plasma.state({{"rho", 25 / (36 * pi())},
                    {"u", stack({swirl, sin(2 * pi() * x()), 0})},
                    {"p", 5 / (12 * pi())},
                    {"B", stack({swirl, sin(4 * pi() * x()), 0}) / sqrt(4 * pi())}}));
  const State end = evolved(plasma.law(), start, 0.032);
  CHECK(value_of(integral(plasma["rho"]), end) == Approx(25 / (36 * std::numbers::pi)).epsilon(1e-12));
}

TEST_CASE("a blast in a strong field stays positive, and keeps its mass") {
  const std::string element = GENERATE("quadrilateral", "simplex");
  const Model plasma("mhd", 2);
  // Outside the blast, the gas has 0.2% of the magnetic pressure.
  const Expr p = where(length(position(2) - 0.5) < 0.2, 100, 0.1);
  const State start(
      Discretization(box_mesh({.cells = {6, 6}, .periodic = {true}, .element = element}), 2, on_host()),
      plasma.state({{"rho", 1}, {"u", 0}, {"p", p}, {"B", stack({8, 6, 0})}}));
  const State end = evolved(plasma.law(), start, 0.02);
  CHECK(value_of(minimum(min(plasma["rho"], plasma["p"])), end) > 0);
  CHECK(value_of(maximum(plasma["rho"]), end) > 1.1);
  CHECK(value_of(integral(plasma["rho"]), end) == Approx(1).epsilon(1e-12));
}

}  // namespace opflow::test
