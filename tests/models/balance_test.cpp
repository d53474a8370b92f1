// States that the models keep exactly, over slopes and across materials.
#include "running.hpp"
#include "support/specimens.hpp"

namespace opflow::test {
namespace {

/// The largest rate in a lake whose surface is level.
double unrest(const Discretization& dg, const Expr& bottom, int quadrature, const std::string& shore) {
  const int d = dg.mesh().dimension();
  const Model water("shallow_water", d, {{"bottom", bottom}});
  const Model::Values lake{{"h", 0.7 - bottom}, {"u", 0}};
  ConservationLaw law = water.law({{"default", shore, shore == "wall" ? Model::Values() : lake}});
  law.quadrature = quadrature;
  const Fields rates = State(dg, water.state(lake)).evaluate(right_hand_side(law));
  return std::max(magnitude(rates.at("h").values()), magnitude(rates.at("m").values()));
}

}  // namespace

TEST_CASE("a lake stays at rest with any rule, on straight and curved elements") {
  const int quadrature = GENERATE(0, 5, 9);
  const std::string shore = GENERATE("wall", "far_field");
  CAPTURE(quadrature, shore);
  const Expr hill = 0.8 * exp(-9 * pow(x() - 0.3, 2)) - 1, island = hill * cos(y());
  // The terms that cancel are of the size g h N² / Δx, or 1e3.
  CHECK(unrest({rough_box(1, 5), 3, on_host()}, hill, quadrature, shore) < 1e-11);
  CHECK(unrest({rough_box(2, 3), 3, on_host()}, island, quadrature, shore) < 1e-11);
  CHECK(unrest({bent_box(2, 3, 3), 3, on_host()}, island, quadrature, shore) < 1e-11);
  CHECK(unrest({disk(2, 4), 2, on_host()}, island, quadrature, shore) < 1e-11);
  const Expr terraces = island - where(x() < 0.5, 0.3, 0) - where(element_mean(y()) > 0.5, 0.2, 0);
  CHECK(unrest({box_mesh({.cells = {4, 4}}), 3, on_host()}, terraces, quadrature, shore) < 1e-11);
}

TEST_CASE("a lake stays at rest on quadrilaterals, alone and among triangles") {
  const Cells kind = GENERATE(Cells::Quadrilaterals, Cells::Mixed2);
  const Form form = GENERATE(from_range(kAnyForm));
  const int quadrature = GENERATE(0, 9);
  CAPTURE(kind, form, quadrature);
  const Expr island = (0.8 * exp(-9 * pow(x() - 0.3, 2)) - 1) * cos(y());
  CHECK(unrest({sample_mesh({kind, form, 3}), 3, on_host()}, island, quadrature, "wall") < 1e-11);
}

TEST_CASE("a periodic channel has the same slope throughout") {
  const std::string element = GENERATE("quadrilateral", "simplex");
  const Model water("shallow_water", 2, {{"gravity", 2}, {"bottom", -0.1 * x()}});
  const State still(
      Discretization(box_mesh({.cells = {3, 3}, .periodic = {true}, .element = element}), 2, on_host()),
      water.state({{"h", 3}, {"u", 0}}));
  const Operator rates = right_hand_side(water.law());
  CHECK(value_of(maximum(abs(rates["h"]) + length(rates["m"] - stack({0.6, 0}))), still) < 1e-11);
}

TEST_CASE("waves without jumps keep their energy on distorted quadrilaterals and hexahedra") {
  const Cells kind = GENERATE(Cells::Quadrilaterals, Cells::Hexahedra);
  const Form form = GENERATE(from_range(kNotAffine));
  const std::string name = GENERATE("acoustics", "maxwell");
  const int order = GENERATE(1, 3), d = dimension_of(kind);
  CAPTURE(kind, form, name, order);
  const Discretization dg(sample_mesh({.kind = kind, .form = form, .cells = 3, .periodic = true}), order,
                          on_host());
  const Expr scalar = exp(sin(2 * std::numbers::pi * (x() + 2 * y())));
  const Expr vector = cos(2 * std::numbers::pi * position(d) + scalar);
  const Model model(name, d);
  const State state(
      dg, model.state(name == "acoustics"
                          ? Model::Values{{"p", scalar}, {"u", vector}}
                          : Model::Values{{"E", d == 2 ? scalar : scalar * vector}, {"H", vector}}));
  const Operator rates = right_hand_side(model.law({}));
  Expr power = 0;
  for (const auto& [field, rate] : rates.results())
    power = power + (pow(norm(input(field) + rate), 2) - pow(norm(input(field) - rate), 2)) / 4;
  // The squares are of the size 1e3.
  CHECK(std::abs(value_of(power, state)) < 1e-11);
}

TEST_CASE("a lake stays at rest on OpenCL") {
  if (!has_opencl()) return;
  CHECK(unrest({disk(2, 3), 2}, 0.5 * exp(-4 * x() * x()) * cos(y()) - 1, 5, "wall") < 1e-11);
}

TEST_CASE("a small wave crosses a step in the bottom as Lamb's theory says") {
  // From depth 1 into depth 1/4, the height is multiplied by 2 c1 / (c1 + c2) = 4/3.
  const Model water("shallow_water", 1, {{"gravity", 1}, {"bottom", where(x() < 0.5, -1, -0.25)}});
  const Expr wave = 1e-6 * exp(-pow((x() - 0.25) / 0.06, 2));
  const State start(Discretization(box_mesh({.cells = {40}}), 4, on_host()),
                    water.state({{"h", wave - water["bottom"]}, {"m", wave}}));
  const State end = evolved(water.law({{"default", "wall"}}), start, 0.25 + 0.21 / 0.5);
  CHECK(value_of(probe(water["surface"], 0.71), end) == Approx(4e-6 / 3).epsilon(2e-3));
}

TEST_CASE("a current that speeds up at a face thins what it carries") {
  const Model current("advection", 1, {{"velocity", where(x() <= 0.5, 1, 4)}});
  const State start(Discretization(box_mesh({.cells = {4}}), 2, on_host()), {{"u", 0.0}});
  const State end = evolved(current.law({{"xmin", "inflow", {{"u", 1}}}, {"xmax", "outflow"}}), start, 3.0);
  CHECK(value_of(maximum(abs(current["u"] * current["velocity"] - 1)), end) < 1e-6);
}

}  // namespace opflow::test
