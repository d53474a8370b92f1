// Layers that are given by their widths. The fastest waves have the speed 1, and the cells the size 1.
#include "running.hpp"

namespace opflow::test {
namespace {

/// Below a free surface at y = 0.
struct HalfSpace {
  std::string model;
  Model::Values material;
  std::string surface, velocity, other_field;

  /// From -half_width to half_width. It starts with the velocity `kick`.
  std::pair<Stepper, State> start(int half_width, int depth, double layer, const std::string& element,
                                  int order, const Expr& kick, double dt) const {
    Model::Values parameters = material;
    if (layer > 0) parameters.insert({{"layer.xmin", layer}, {"layer.xmax", layer}, {"layer.ymin", layer}});
    const Model waves(model, 2, parameters);
    const Box box{
        {2 * half_width, depth}, {-1.0 * half_width, -1.0 * depth}, {1.0 * half_width, 0}, {}, element};
    return {Stepper(lsrk4(), right_hand_side(waves.law({{"ymax", surface}, {"default", "absorbing"}})), dt),
            State({box_mesh(box), order, on_host()}, waves.state({{velocity, kick}, {other_field, 0}}))};
  }
};

HalfSpace rock(const Expr& vp, const Expr& vs) {
  return {"elasticity", {{"density", 1}, {"vp", vp}, {"vs", vs}}, "free_surface", "v", "stress"};
}

const HalfSpace kSea{"acoustics", {}, "pressure", "u", "p"};

}  // namespace

TEST_CASE("a matched layer reflects under 1e-4, beside a free surface and in corners") {
  const HalfSpace medium = GENERATE(rock(1, 0.6), kSea);
  CAPTURE(medium.model);
  const Expr kick = parse("[x, y + 3] * exp(-x^2 - (y + 3)^2)"), v = input(medium.velocity);
  const Expr probes = stack({probe(v, parse("[3.5, 0]")), probe(v, parse("[3.5, -5.5]"))});
  const auto record = [&](int half_width, int depth, double layer) {
    auto [stepper, state] = medium.start(half_width, depth, layer, "quadrilateral", 4, kick, 1.0 / 12);
    std::vector<double> all;
    for (int time = 1; time <= 14; ++time) {
      stepper.advance(state, 1.0 * time);
      std::ranges::copy(state.evaluate(probes).values(), std::back_inserter(all));
    }
    return all;
  };
  const std::vector<double> unbounded = record(11, 13, 0);  // No echo is back by the end.
  CHECK(distance(record(9, 11, 5), unbounded) < 1e-4 * magnitude(unbounded));
  CHECK(distance(record(4, 6, 0), unbounded) > 1e-2 * magnitude(unbounded));
}

TEST_CASE("a thin matched layer of triangles stays quiet for long, also under water") {
  const Expr is_water = y() > -1;
  const HalfSpace medium = GENERATE_COPY(rock(where(is_water, 0.4, 1), where(is_water, 0, 0.55)), kSea);
  CAPTURE(medium.model);
  const Expr kick = parse("[sin(1e3 * x * y), cos(777 * x * y + y)] * (abs(x) < 1 and y > -2)");
  auto [stepper, state] = medium.start(3, 4, 2, "simplex", 2, kick, 0.1);
  const auto size_at = [&, &stepper = stepper, &state = state](double time) {
    stepper.advance(state, time);
    return value_of(norm(input(medium.other_field)), state);
  };
  const double first = size_at(1), later = size_at(100);
  CHECK(later < 0.05 * first);
  CHECK(size_at(200) < 1.1 * later);
}

TEST_CASE("a width lines every side, in any dimension and for Maxwell's equations too") {
  const auto [name, dimension] =
      GENERATE(std::pair("acoustics", 1), std::pair("maxwell", 2), std::pair("elasticity", 3));
  CAPTURE(name);
  Model::Values parameters{{"layer", 0.25}, {"layer.xmax", 0}};
  if (dimension == 3) parameters.insert({{"density", 1}, {"vp", 1}, {"vs", 0.5}});
  const Model model(name, dimension, parameters);
  const ConservationLaw law = model.law({{"default", "absorbing"}});
  const Discretization dg(box_mesh({.cells = std::vector(dimension, 4)}), 2, on_host());
  // Twice the integral of the damping across a layer is 14, and only the sides along x differ.
  const std::vector<double> across = dg.evaluate(2 * integral(model["damping"])).values();
  for (int axis = 0; axis < dimension; ++axis) CHECK(across.at(axis) == Approx(axis == 0 ? 14 : 28));

  const std::vector<std::pair<std::string, std::string>> fields{{"p", "u"}, {"E", "H"}, {"v", "stress"}};
  const auto& [moved, other] = fields.at(dimension - 1);
  const State start(dg,
                    model.state({{moved, exp(-30 * pow(length(position(dimension) - 0.5), 2))}, {other, 0}}));
  CHECK(value_of(norm(input(moved)), evolved(law, start, Steps{3})) < value_of(norm(input(moved)), start));
}

TEST_CASE("no wave grows in an elastic layer that is long, or that ends a plate") {
  const bool is_plate = GENERATE(false, true);
  CAPTURE(is_plate);
  Model::Values parameters{{"density", 1}, {"vp", 1}, {"vs", 0.55}, {"layer.xmax", 4}};
  // The periodic strip stands for a long side of a half-space, which has no sponge.
  if (!is_plate) parameters.emplace("sponge_share", 0);
  const Model solid("elasticity", 2, parameters);
  const Box box{{5, 2}, {0, 0}, {5, 2}, {false, !is_plate}, "quadrilateral"};
  const Discretization dg(box_mesh(box), 3, on_host());
  State state(dg, solid.state({{"v", input("w")}, {"stress", 0}}), {{"w", noise(dg, Shape{2}, 1)}});
  Stepper stepper(lsrk4(), right_hand_side(solid.law({{"xmax", "absorbing"}, {"default", "free_surface"}})),
                  0.04);
  const auto energy_at = [&](double time) {
    stepper.advance(state, time);
    return value_of(integral(solid["energy"]), state);
  };
  const double earlier = energy_at(30);
  CHECK(energy_at(90) < earlier);
}

TEST_CASE("only a solid that needs one gets a sponge in its layer") {
  // Nothing but a sponge slows a uniform motion.
  const auto share = [](const Expr& vs, const Model::Values& more,
                        const std::string& element = "quadrilateral") {
    Model::Values parameters{{"density", 1}, {"vp", 1}, {"vs", vs}, {"layer.xmax", 1}, {"layer.ymin", 1}};
    for (const auto& [name, value] : more) parameters.insert_or_assign(name, value);
    const Model solid("elasticity", 2, parameters);
    const State state({box_mesh({{2, 2}, {0, 0}, {2, 2}, {}, element}), 2, on_host()},
                      solid.state({{"v", 1}, {"stress", 0}}));
    const Expr rate = right_hand_side(solid.law({{"default", "free_surface"}})).results()[0].second;
    return value_of(-integral(rate[0]) / integral(solid["damping"][0] + solid["damping"][1]), state);
  };
  const auto none = Approx(0).margin(1e-13);
  CHECK(share(where(y() > 1, 0.4, 0.6), {}) == none);
  CHECK(share(where(y() > 1, 0, 0.6), {}) == none);
  CHECK(share(where(y() > 1 && x() < 1, 0.05, 0.6), {}) == none);
  CHECK(share(where(y() > 1, 0.2, 0.6), {}) == Approx(0.15));
  CHECK(share(0.1, {}) == Approx(0.15));
  CHECK(share(0.6, {{"layer.ymin", 0}}) == Approx(0.15));
  CHECK(share(0.6, {{"sponge_share", 0.5}}) == Approx(0.5));
  CHECK(share(0.6, {}, "simplex") == Approx(1));
}

TEST_CASE("a layer that cannot be meant is refused") {
  CHECK_THROWS_WITH(Model("acoustics", 2, {{"layer.zmin", 1}}), says("'layer.ymin'"));
  CHECK_THROWS_WITH(Model("acoustics", 2, {{"layer", -1}}), says("0 or more"));
  CHECK_THROWS_WITH(Model("acoustics", 2, {{"layer", 1}, {"damping", 1}}), says("has both"));
  const Model solid("elasticity", 2, {{"density", 1}, {"vp", 2}, {"vs", 1}, {"layer", 0.1}});
  CHECK_THROWS_WITH(solid.law({{"default", "free_surface"}}), says("name its sides"));
  auto [stepper, state] = kSea.start(1, 2, 1.5, "simplex", 1, 0, 0.1);
  CHECK_THROWS_WITH(stepper.advance(state, 1.0), says("'xmax - xmin - layers' goes down to -1"));
}

}  // namespace opflow::test
