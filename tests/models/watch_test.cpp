// What only a state can tell of a law: boundaries that lack data, and coefficients out of range.
#include <opflow/solver/linear/linear_solver.hpp>

#include "running.hpp"

namespace opflow::test {
namespace {

const Expr kScalar = input("u");

State on_line(const NamedExprs& initial, int cells = 10) {
  return {Discretization(box_mesh({.cells = {cells}}), 2, on_host()), initial};
}

Expr pulse_at(const Expr& centre) { return exp(-50 * pow(x() - centre, 2)); }

/// With a fixed step, which is stable for speeds up to 3.
State stepped(const ConservationLaw& law, State state, double end) {
  Stepper(lsrk4(), right_hand_side(law), 0.01).advance(state, end);
  return state;
}

ConservationLaw carried(const Expr& velocity, const Boundaries& boundaries) {
  return {.fields = {kScalar},
          .flux = {{"u", velocity * kScalar}},
          .wave_speed = length(velocity),
          .boundaries = boundaries};
}

}  // namespace

TEST_CASE("an outflow against the flow fails with the condition to use") {
  const State start = on_line({{"u", pulse_at(0.2)}});
  CHECK_THROWS_WITH(stepped(Model("advection", 1, {{"velocity", 1}}).law({{"default", "outflow"}}), start, 1),
                    says("watch_test.cpp") && says("'default'") && says("'inflow'"));
  CHECK_THROWS_WITH(stepped(carried(1, {{"xmin", {}}, {"xmax", {}}}), start, 1),
                    says("'xmin'") && says("exterior state"));
  const ConservationLaw in_rhs{
      .fields = {kScalar}, .rhs = {{"u", -grad(kScalar)}}, .wave_speed = 1, .boundaries = {{"default", {}}}};
  CHECK_THROWS_WITH(stepped(in_rhs, start, 1), says("the flow enters"));

  State guess = on_line({{"u", 0.0}});
  ConservationLaw decaying = carried(1, {{"default", {}}});
  decaying.rhs = {{"u", 1 - kScalar}};
  CHECK_THROWS_WITH(solve_steady(right_hand_side(decaying), guess), says("the flow enters"));
}

TEST_CASE("a gas that enters through an outflow fails, with or without a pressure") {
  const Model gas("euler", 1);
  const State start = on_line(gas.state({{"rho", 1 + 0.1 * pulse_at(0.2)}, {"u", 0.6}, {"p", 1}}));
  for (const Model::Values& data : {Model::Values(), Model::Values{{"p", 1}}})
    CHECK_THROWS_WITH(
        stepped(gas.law({{"xmin", "outflow", data}, {"xmax", "outflow", {{"p", 1}}}}), start, 0.7),
        says("'xmin'") && says("'far_field'"));
}

TEST_CASE("a subsonic inflow condition fails on a supersonic inlet") {
  const Model gas("euler", 1);
  const auto flow = [&](double speed, const Model::Values& pressure) {
    Model::Values data{{"rho", 1}, {"u", speed}};
    data.insert(pressure.begin(), pressure.end());
    stepped(gas.law({{"xmin", "inflow", data}, {"xmax", "outflow", {{"p", 1}}}}),
            on_line(gas.state({{"rho", 1}, {"u", speed}, {"p", 1 + 0.1 * sin(6 * x())}})), 0.7);
  };
  CHECK_THROWS_WITH(flow(1.6, {}), says("'xmin'") && says("needs p"));
  CHECK_NOTHROW(flow(1.6, {{"p", 1}}));
  CHECK_NOTHROW(flow(0.8, {}));

  const Model water("shallow_water", 1, {{"gravity", 1}});
  CHECK_THROWS_WITH(stepped(water.law({{"xmin", "inflow", {{"m", 1.8}}}, {"xmax", "outflow"}}),
                            on_line(water.state({{"h", 1 + 0.05 * sin(6 * x())}, {"u", 1.8}})), 0.7),
                    says("'xmin'") && says("'far_field'"));
}

TEST_CASE("a state or a flux that copies the entering flow gives no data") {
  const State start = on_line({{"u", pulse_at(0.2)}});
  const ConservationLaw reversed = carried(1, {{"default", {{"u", where(x() > 0.5, 0, kScalar)}}}});
  CHECK_THROWS_WITH(stepped(reversed, start, 0.7), says("the flow enters"));
  ConservationLaw by_flux = carried(1, {{"default", {}}});
  by_flux.boundary_flux = {{"default", {{"u", kScalar * normal()[0]}}}};
  CHECK_THROWS_WITH(stepped(by_flux, start, 0.7), says("the flow enters"));

  ConservationLaw sound = carried(1, {{"default", {{"u", where(x() < 0.5, 0, kScalar)}}}});
  CHECK_NOTHROW(stepped(sound, start, 0.7));
  by_flux.boundary_flux = {{"default", {{"u", kScalar * max(normal()[0], 0)}}}};
  CHECK_NOTHROW(stepped(by_flux, start, 0.7));

  State guess = on_line({{"u", 0.0}});
  sound.rhs = {{"u", 1 - kScalar}};
  solve_steady(right_hand_side(sound), guess);
  CHECK(value_of(norm(kScalar - 1 + exp(-x())), guess) < 1e-4);
  sound.boundaries = reversed.boundaries;
  CHECK_THROWS_WITH(solve_steady(right_hand_side(sound), guess), says("the flow enters"));
}

TEST_CASE("a boundary needs as many data as there are waves that enter") {
  // The speeds are the drift plus and minus 1.
  const Expr p = input("p");
  const auto waves = [&](double drift, const Boundaries& boundaries) -> ConservationLaw {
    return {.fields = {p, kScalar},
            .flux = {{"p", drift * p + kScalar}, {"u", p + drift * kScalar}},
            .wave_speed = drift + 1,
            .boundaries = boundaries};
  };
  const State start = on_line({{"p", 0.0}, {"u", sin(6 * x())}});
  const Boundaries pressure{{"default", {{"p", 0}}}};
  CHECK_THROWS_WITH(stepped(waves(1.5, pressure), start, 1), says("waves enter"));
  CHECK_NOTHROW(stepped(waves(0.5, pressure), start, 1));

  // Walls, by a state and by fluxes.
  CHECK_NOTHROW(stepped(waves(0, {{"default", {{"u", 2 * sin(t()) - kScalar}}}}), start, 1));
  ConservationLaw sealed = waves(0, {{"default", {}}});
  sealed.boundary_flux = {{"default", {{"p", 0}, {"u", p * normal()[0]}}}};
  CHECK_NOTHROW(stepped(sealed, start, 1));
}

TEST_CASE("a boundary without data is harmless while nothing but a constant enters") {
  const Expr front = pow(max(x() - t() - 0.3, 0), 2);
  CHECK(value_of(norm(kScalar - 1 - front),
                 stepped(carried(1, {{"default", {}}}), on_line({{"u", 1 + front}}), 0.5)) < 1e-3);

  // Sound and a spot of density leave through a subsonic outflow.
  const Model gas("euler", 1);
  const Expr sound = 1e-3 * pow(max(1 - 25 * pow(x() - 0.5, 2), 0), 3);
  const State start =
      on_line(gas.state({{"rho", 1 + 2 * sound}, {"u", 0.5 + sound / sqrt(1.4)}, {"p", 1 + sound}}));
  CHECK(value_of(
            norm(gas["p"] - 1),
            stepped(gas.law({{"xmin", "far_field", {{"rho", 1}, {"u", 0.5}, {"p", 1}}}, {"xmax", "outflow"}}),
                    start, 1.5)) < 2e-5);
}

TEST_CASE("an outflow bears a brief backflow, a flow along it, and diffusion against the flow") {
  const Expr swaying = 0.9 + cos(2 * pi() * t());
  const Expr wave = sin(3 * (x() - 0.9 * t() - sin(2 * pi() * t()) / (2 * pi())));
  CHECK(value_of(norm(kScalar - wave), stepped(carried(swaying, {{"xmin", {{"u", wave}}}, {"xmax", {}}}),
                                               on_line({{"u", wave}}), 2)) < 2e-3);

  const Expr layers = sin(2 * pi() * (x() - t())) + y();
  const State channel(Discretization(box_mesh({.cells = {6, 1}, .periodic = {true, false}}), 2, on_host()),
                      {{"u", layers}});
  const Model current("advection", 2, {{"velocity", stack({1, 0})}});
  CHECK(value_of(norm(kScalar - layers), stepped(current.law({{"default", "outflow"}}), channel, 0.5)) <
        0.02);

  // With no flux of diffusion through either end, the mean with the weight exp(-x / k) stays.
  const ConservationLaw mixing =
      Model("advection", 1, {{"velocity", 1}})
          .law({{"default", "outflow"}}, {.viscous_flux = {{"u", 0.2 * grad(kScalar)}}});
  const State start = on_line({{"u", cos(pi() * x())}}, 4);
  const Expr mean = integral(on_quadrature(exp(-5 * x()) * kScalar, 12));
  CHECK(value_of(mean, evolved(mixing, start, 1.0)) == Approx(value_of(mean, start)).epsilon(0.01));
}

TEST_CASE("a viscous flux needs a condition wherever no flow leaves") {
  const Expr layers = 1 + y() * y();
  const State start(Discretization(box_mesh({.cells = {2, 2}}), 2, on_host()), {{"u", layers}});
  ConservationLaw law = carried(stack({1, -0.01}), {{"ymax", {}}, {"default", {{"u", layers}}}});
  law.viscous_flux = {{"u", 0.01 * grad(kScalar)}};
  CHECK_THROWS_WITH(stepped(law, start, 0.2), says("'ymax'") && says("viscous_flux.u = 0"));

  const Expr exact = layers + x() - 0.98 * t();
  law.flux = {{"u", stack({1, 0}) * kScalar}};
  law.boundaries = {{"xmax", {}}, {"default", {{"u", exact}}}};
  CHECK(value_of(norm(kScalar - exact), stepped(law, {start.discretization(), {{"u", exact}}}, 0.4)) < 1e-10);
}

TEST_CASE("the sides of a channel are insulated, if they have no condition") {
  const Expr exact = exp(-0.36 * t()) * sin(6 * (x() - t()));
  const State start(Discretization(box_mesh({.cells = {8, 2}, .upper = {1, 0.25}}), 3, on_host()),
                    {{"u", exact}});
  ConservationLaw law = carried(stack({1, 0}), {{"xmin", {{"u", exact}}}, {"default", {}}});
  law.viscous_flux = {{"u", 0.01 * grad(kScalar)}};
  CHECK(value_of(norm(kScalar - exact), evolved(law, start, 1.0)) < 2e-3);

  law.rhs = {{"u", -1.01 * kScalar}};
  law.boundaries = {{"xmin", {{"u", 1}}}, {"default", {}}};
  State guess(start.discretization(), {{"u", 0.0}});
  solve_steady(right_hand_side(law), guess);
  CHECK(value_of(norm(kScalar - exp(-x())), guess) < 1e-5);

  // Layers mix, and none of their content is lost.
  law.rhs = {};
  law.boundaries = {{"default", {}}};
  const State layers(Discretization(box_mesh({.cells = {2, 2}, .periodic = {true, false}}), 2, on_host()),
                     {{"u", y() * y()}});
  CHECK(value_of(integral(kScalar), stepped(law, layers, 0.4)) == Approx(1.0 / 3).epsilon(1e-12));
}

TEST_CASE("a wave speed far below that of the flux is refused") {
  const Model gas("euler", 1);
  const State fast(Discretization(periodic_box(1, 4), 1, on_host()),
                   gas.state({{"rho", 1.4}, {"u", 2}, {"p", 1}}));
  ConservationLaw law = gas.law();
  law.wave_speed = gas["c"];
  CHECK_THROWS_WITH(stepped(law, fast, 0.01), says("as fast as") && says("wave_speed"));
  law.wave_speed = 3;
  CHECK_NOTHROW(stepped(law, fast, 0.01));

  const State hump(fast.discretization(), {{"u", 1 + pulse_at(0.5)}});
  const ConservationLaw burgers{
      .fields = {kScalar}, .flux = {{"u", kScalar * kScalar / 2}}, .wave_speed = kScalar / 2};
  CHECK_THROWS_WITH(stepped(burgers, hump, 0.01), says("as fast as 2"));
}

TEST_CASE("a formula for a parameter is held to its range on the mesh") {
  const auto law = [](const Expr& k) {
    return Model("heat", 1, {{"conductivity", k}}).law({{"default", "dirichlet"}});
  };
  CHECK_THROWS_WITH(stepped(law(0.01 * (x() - 0.5)), on_line({{"u", 0.0}}), 0.01),
                    says("'conductivity' goes down to -0.005"));
  CHECK_NOTHROW(stepped(law(0.001 * cos(pi() * (x() + 1.5))), on_line({{"u", 0.0}}), 0.01));
}

TEST_CASE("a stepper spreads no scalar but 0 over a vector") {
  const Expr v = input("v");
  State state = on_line({{"v", stack({1, 2})}});
  CHECK_THROWS_WITH(Stepper(lsrk4(), {{"v", -v[0]}}, 0.1).advance(state, 0.1), says("several components"));
  CHECK_THROWS_WITH(Stepper(lsrk4().after_stage({{"v", length(v)}}), {{"v", -v}}, 0.1).advance(state, 0.1),
                    says("several components"));
  CHECK_THROWS_WITH(
      Stepper(lsrk4(), right_hand_side({.fields = {v}, .rhs = {{"v", -9.81}}}), 0.1).advance(state, 0.1),
      says("several components"));
  CHECK_NOTHROW(Stepper(lsrk4(), {{"v", 0}}, 0.1).advance(state, 0.1));
}

}  // namespace opflow::test
