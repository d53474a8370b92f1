// Waves in materials that vary within elements.
#include "running.hpp"
#include "support/shapes.hpp"

namespace opflow::test {

// Only a scheme that is symmetric in some energy is reciprocal.
TEST_CASE("a steep material within elements keeps reciprocity") {
  const std::string name = GENERATE("acoustics", "elasticity", "maxwell");
  const Expr s =
      parse(GENERATE("where(y + 0.3 * x > 0.6, 1, 0)", "(1 + tanh(200 * (y + 0.3 * x - 0.6))) / 2"));
  CAPTURE(name, s);
  const bool is_light = name == "maxwell";
  const Model::Values material =
      is_light ? Model::Values{{"epsilon", 1 + 20 * s}, {"mu", 3 - 2 * s}, {"conductivity", s / 10}}
      : name == "acoustics" ? Model::Values{{"speed", 0.3 + 2 * s}, {"density", 1 + s}}
                            : Model::Values{{"vp", 0.5 + 2 * s}, {"vs", s}, {"density", 1 + s}};
  const auto [moved, other] = is_light              ? std::pair("E", "H")
                              : name == "acoustics" ? std::pair("u", "p")
                                                    : std::pair("v", "stress");
  const Discretization dg(sample_mesh({Cells::Mixed2, Form::General}), 2, on_host());
  const Expr here = parse("[0.2, 0.55]"), there = parse("[0.85, 0.3]"),
             direction = is_light ? 1 : parse("[1, 2]");
  const Expr push = direction * pow(sin(9 * t()), 2);
  const auto heard = [&, moved = moved, other = other](const Expr& from, const Expr& at) {
    Model::Values parameters = material;
    if (is_light) parameters.emplace("current", point_source(push, from));
    const Model model(name, 2, parameters);
    const ConservationLaw law =
        model.law({{"default", "absorbing"}},
                  {.rhs = is_light ? Model::Values() : model.sources({{"force", push, from}})});
    State state(dg, model.state({{moved, 0}, {other, 0}}));
    Stepper(lsrk4(), right_hand_side(law), 0.004).advance(state, 0.3);
    return value_of(probe(dot(direction, input(moved)), at), state);
  };
  CHECK(heard(here, there) == Approx(heard(there, here)).epsilon(1e-10));
}

TEST_CASE("sound in a graded medium converges at the order N + 1") {
  // With a speed and a density of exp(x) and exp(-x), the impedance is 1, so a wave keeps its shape.
  const Model air("acoustics", 2, {{"speed", exp(x())}, {"density", exp(-x())}});
  const Expr wave = sin(6 * (t() + exp(-x())));
  const Model::Values exact{{"p", wave}, {"u", stack({wave, 0})}};
  const auto error = [&](int cells) {
    const State start({box_mesh({.cells = {cells, cells}}), 3, on_host()}, air.state(exact));
    return value_of(norm(input("p") - wave), evolved(air.law({{"default", "absorbing", exact}}), start, 0.2));
  };
  CHECK(std::log2(error(3) / error(6)) > 3.7);
}

TEST_CASE("an element that a step cuts keeps the time that a wave takes to cross it") {
  // Of the four nodes, two have each speed.
  const Model air("acoustics", 1, {{"speed", where(x() < 0.5, 1, 3)}});
  const State state({box_mesh({.cells = {1}}), 3, on_host()}, air.state({{"p", 1}, {"u", 0}}));
  const double speed = 1 / (0.5 / 1 + 0.5 / 3);
  CHECK(value_of(integral(air["energy"]), state) == Approx(1 / (2 * speed * speed)));
}

}  // namespace opflow::test
