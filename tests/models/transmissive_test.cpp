// The boundary that lets a flow leave or enter undisturbed.
#include <opflow/solver/laws/transmissive.hpp>

#include <opflow/solver/linear/linear_solver.hpp>

#include "running.hpp"
#include "support/specimens.hpp"

namespace opflow::test {
namespace {

const std::vector<Model::Condition> kOpen{{"default", "transmissive"}};

Discretization rectangles(int along, int across, int order, const std::vector<bool>& periodic = {}) {
  return {box_mesh({.cells = {along, across}, .periodic = periodic, .element = "quadrilateral"}), order,
          on_host()};
}

/// Sound in a wind.
ConservationLaw windy_sound(const Expr& wind, int dimension) {
  const Expr p = input("p"), u = input("u");
  ConservationLaw law{.fields = {p, u},
                      .flux = {{"p", wind * p + u}, {"u", outer(u, wind) + p * identity(dimension)}},
                      .wave_speed = abs(dot(wind, normal())) + 1};
  law.boundaries = {{"default", transmissive(law, dimension)}};
  return law;
}

double largest_rate(const ConservationLaw& law, const State& state) {
  double largest = 0;
  for (const auto& [name, rate] : state.evaluate(right_hand_side(law)))
    largest = std::max(largest, magnitude(rate.values()));
  return largest;
}

}  // namespace

TEST_CASE("a uniform flow passes through transmissive sides, on any shape") {
  const Specimen specimen = GENERATE(from_range(all_shapes({Form::Affine, Form::Curved})));
  CAPTURE(specimen);
  const Model gas("navier_stokes", specimen.dimension, {{"viscosity", 0.1}});
  const State state(Discretization(specimen.mesh(2), 2, on_host()),
                    gas.state({{"rho", 2}, {"u", 0.3}, {"p", 1}}));
  CHECK(largest_rate(gas.law(kOpen), state) < 1e-10);
}

TEST_CASE("every model with waves has transmissive sides") {
  const auto check = [](const Model& model, const Model::Values& values) {
    for (const Mesh& mesh : {rough_box(2, 2), rectangles(2, 2, 1).mesh()})
      CHECK(largest_rate(model.law(kOpen), {Discretization(mesh, 2, on_host()), model.state(values)}) <
            1e-11);
  };
  check({"advection", 2, {{"velocity", 1}}}, {{"u", 1}});
  check({"burgers", 2}, {{"u", 1}});
  check({"acoustics", 2}, {{"p", 1}, {"u", 2}});
  check({"maxwell", 2}, {{"E", 1}, {"H", 2}});
  check({"lattice_boltzmann", 2, {{"viscosity", 0.1}}}, {{"u", 0.1}});
  check({"mhd", 2}, {{"rho", 1}, {"u", 0.3}, {"p", 1}, {"B", 0.5}});
  const Model lake("shallow_water", 2, {{"bottom", 0.3 * x() * y()}});
  check(lake, {{"h", 1 - lake["bottom"]}, {"u", 0}});
  CHECK_THROWS_WITH(Model("heat", 2).law(kOpen), says("no boundary condition 'transmissive'"));
}

TEST_CASE("a lake stays at rest where its shore meets a transmissive side") {
  const std::string element = GENERATE("simplex", "quadrilateral");
  const Model lake("shallow_water", 2, {{"bottom", x()}});
  const State start(Discretization(box_mesh({.cells = {5, 3}, .element = element}), 2, on_host()),
                    lake.state({{"h", max(0.63 - x(), 0)}, {"m", 0}}));
  CHECK(value_of(maximum(length(lake["m"])), evolved(lake.law(kOpen), start, Steps{10})) < 1e-12);
}

TEST_CASE("on rectangles, a flow along a transmissive side does not notice it") {
  const Model gas("euler", 2);
  const NamedExprs wave = gas.state({{"rho", 1 + sin(2 * pi() * x()) / 4},
                                     {"u", stack({0.3, 0.2 * cos(2 * pi() * x())})},
                                     {"p", 1 + cos(2 * pi() * x()) / 4}});
  const State open = evolved(gas.law(kOpen), {rectangles(4, 2, 3, {true, false}), wave}, 0.1);
  const State endless = evolved(gas.law(), {rectangles(4, 2, 3, {true}), wave}, 0.1);
  // The two take steps of different lengths.
  CHECK(distance(open["E"].values(), endless["E"].values()) < 1e-5);
}

TEST_CASE("a shock keeps its speed along a transmissive side, also where the gas streams in") {
  const Mesh mesh = GENERATE(box_mesh({.cells = {16, 4}, .upper = {1, 0.25}}),
                             box_mesh({.cells = {16, 4}, .upper = {1, 0.25}, .element = "quadrilateral"}));
  const double direction = GENERATE(1.0, -1.0);
  const Model gas("euler", 2);
  // Mach 2 into a gas whose speed of sound is 1, with a crosswind. The shock travels from 0.25 to 0.75.
  const Expr behind = direction * (element_mean(x()) - 0.5) < -0.25;
  const State start(Discretization(mesh, 2, on_host()),
                    gas.state({{"rho", where(behind, 1.4 * 8 / 3, 1.4)},
                               {"u", stack({where(behind, 1.25 * direction, 0), 1.5})},
                               {"p", where(behind, 4.5, 1)}}));
  const State end = evolved(gas.law(kOpen), start, 0.25);
  const double travelled = value_of(integral(gas["p"] - 1, "ymin"), end) / 3.5;
  CHECK(travelled == Approx(0.75).margin(1.0 / 16));  // one cell
}

TEST_CASE("sound and a spot of density leave through transmissive ends") {
  const double wind = GENERATE(0.5, 1.5);
  CAPTURE(wind);
  const Model gas("euler", 1);
  const Expr pulse = 1e-3 * exp(-100 * pow(x() - 0.5, 2));
  const State start(Discretization(box_mesh({.cells = {12}}), 3, on_host()),
                    gas.state({{"rho", 1.4 + 3 * pulse}, {"u", wind}, {"p", 1 + pulse}}));
  const State end = evolved(gas.law(kOpen), start, 2.2);
  // Less than a hundredth of each stays behind.
  CHECK(value_of(maximum(abs(gas["p"] - 1)), end) < 1e-5);
  CHECK(value_of(maximum(abs(gas["rho"] - 1.4)), end) < 3e-5);
}

TEST_CASE("what enters through a transmissive end keeps its value") {
  const Model current("advection", 1, {{"velocity", 1}});
  const State start(Discretization(box_mesh({.cells = {10}}), 3, on_host()), {{"u", cos(3 * x()) + x()}});
  // The value drifts by a small share of its change over the first element, which is 0.06.
  CHECK(value_of(maximum(abs(input("u") - 1)), evolved(current.law(kOpen), start, 3.0)) < 0.01);
}

TEST_CASE("noise stays bounded between transmissive sides, also where a subsonic wind enters") {
  const Mesh mesh = GENERATE(box_mesh({.cells = {4, 4}}), rough_box(2, 3), rectangles(3, 3, 1).mesh(),
                             sample_mesh({Cells::Quadrilaterals, Form::General, 3}));
  const Discretization dg(mesh, 2, on_host());
  const State start(dg, {{"p", input("a")}, {"u", input("b")}},
                    {{"a", noise(dg)}, {"b", noise(dg, Shape{2}, 2)}});
  const State end = evolved(windy_sound(stack({0.5, 0.3}), 2), start, 25.0);
  CHECK(value_of(norm(input("p")) + norm(input("u")), end) <
        value_of(norm(input("p")) + norm(input("u")), start));
}

TEST_CASE("no viscous flux crosses a transmissive side") {
  const Expr u = input("u");
  ConservationLaw law{.fields = {u}, .viscous_flux = {{"u", grad(u)}}};
  law.boundaries = {{"default", transmissive(law, 2)}};
  const State state(Discretization(rough_box(2, 2), 2, on_host()), {{"u", x() * x() + y()}});
  CHECK(std::abs(value_of(integral(right_hand_side(law).results()[0].second), state)) < 1e-12);
}

TEST_CASE("a steady flow may leave through a transmissive end, but not enter") {
  const Model current("advection", 1, {{"velocity", 1}});
  const Model::Terms decay{.rhs = {{"u", 1 - current["u"]}}};
  State state(Discretization(box_mesh({.cells = {8}}), 3, on_host()), {{"u", 0.0}});
  CHECK_THROWS_WITH(solve_steady(right_hand_side(current.law(kOpen, decay)), state), says("the flow enters"));
  solve_steady(
      right_hand_side(current.law({{"xmin", "inflow", {{"u", 0}}}, {"xmax", "transmissive"}}, decay)), state);
  CHECK(value_of(norm(current["u"] - 1 + exp(-x())), state) < 1e-6);
}

}  // namespace opflow::test
