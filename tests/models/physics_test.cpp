// What each model must keep, reflect or absorb.
#include <array>

#include "running.hpp"
#include "support/curved.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

const Expr kBump = parse("exp(-4 * (x - 0.2)^2 - 3 * (y - 0.3)^2)");

/// In a box whose walls are partly curved, and with a flow that runs into them.
void check_conserved(const ConservationLaw& law, const NamedExprs& initial,
                     const std::vector<Expr>& densities) {
  const State before(Discretization(bent_box(2, 3, 2), 2, on_host()), initial);
  // Few steps, since what a fixed flow piles up at a wall is beyond any mesh.
  const State after = evolved(law, before, Steps{3});
  for (const Expr& density : densities) {
    CAPTURE(to_string(density));
    CHECK(value_of(integral(density), after) == Approx(value_of(integral(density), before)).epsilon(1e-13));
    CHECK(std::abs(value_of(norm(density), after) - value_of(norm(density), before)) > 1e-8);
  }
}

/// 1 where an element's centre is right of x = 0.
Expr right_half() { return where(element_mean(x()) > 0, 1.0, 0.0); }

/// The share of a pulse's energy that is in the inner box when its echo from the walls is due there.
double echo(int dimension, const Model::Options& options, bool with_layer) {
  const Expr depth = max(abs(position(dimension)) - 0.5, 0) / 0.5;
  Model::Values layer;
  if (with_layer) layer.emplace("damping", 30 * depth * depth);
  const Model model("maxwell", dimension, layer, options);
  // The curl of a bell, so that no static field stays behind.
  const Expr bell = exp(-dot(position(dimension), position(dimension)) / 0.06);
  const Expr swirl = bell * (dimension == 2 ? stack({y(), -x()}) : stack({y(), -x(), 0}));
  const bool is_tm = dimension == 2 && options.empty();
  // One quadrant or octant will do, between mirrors.
  const Box box{.cells = std::vector(dimension, dimension == 2 ? 6 : 4)};
  std::vector<Model::Condition> walls{{"default", is_tm ? "pmc" : "pec"}};
  if (dimension == 3) walls.emplace_back("zmin", "pmc");

  const State before(Discretization(box_mesh(box), dimension == 2 ? 3 : 2, on_host()),
                     model.state({{"E", is_tm ? 0 : swirl}, {"H", is_tm ? swirl : 0}}));
  const Expr inner = pow(norm(where(element_maximum(length(depth)) < 1e-9, sqrt(model["energy"]), 0)), 2);
  return value_of(inner, evolved(model.law(walls), before, 2.0)) / value_of(inner, before);
}

}  // namespace

TEST_CASE("walls let nothing through") {
  const Expr u = input("u"), rho = input("rho"), energy = input("E"), flow = stack({0.3 * kBump, -0.2});
  check_conserved(Model("advection", 2, {{"velocity", flow}}).law({{"default", "wall"}}), {{"u", kBump}},
                  {u});
  check_conserved(Model("heat", 2).law({{"default", "neumann"}}), {{"u", kBump}}, {u});
  check_conserved(Model("acoustics", 2).law({{"default", "wall"}}), {{"p", kBump}, {"u", flow}},
                  {input("p")});

  const Model water("shallow_water", 2, {{"bottom", 0.2 * x()}});
  check_conserved(water.law({{"default", "wall"}}), water.state({{"h", 1 + kBump}, {"u", flow}}),
                  {input("h")});
  const Model lattice("lattice_boltzmann", 2, {{"viscosity", 0.01}});
  check_conserved(lattice.law({{"default", "wall"}}), lattice.state({{"rho", 1 + kBump}, {"u", flow / 3}}),
                  {lattice["rho"]});

  const Model::Values state{{"rho", 1 + kBump}, {"u", flow}, {"p", 1 + x()}};
  for (const char* solver : {"rusanov", "hllc"}) {
    const Model gas("euler", 2, {}, {{"riemann_solver", solver}});
    check_conserved(gas.law({{"default", "wall"}}), gas.state(state), {rho, energy});
  }
  const Model gas("euler", 2);
  Model::Terms artificial;
  for (const char* name : {"rho", "m", "E"}) artificial.viscous_flux.emplace(name, 0.01 * grad(gas[name]));
  check_conserved(gas.law({{"default", "wall"}}, artificial), gas.state(state), {rho, energy});

  const Model viscous("navier_stokes", 2, {{"viscosity", 0.01}});
  check_conserved(viscous.law({{"xmin", "slip_wall"}, {"default", "adiabatic_wall"}}), viscous.state(state),
                  {rho, energy});
  check_conserved(viscous.law({{"default", "isothermal_wall", {{"T", 1}}}}), viscous.state(state), {rho});
}

TEST_CASE("a slip wall is a plane of symmetry") {
  const Model gas("navier_stokes", 1, {{"viscosity", 0.05}});
  const NamedExprs even = gas.state({{"rho", 1}, {"u", parse("0.2 * sin(pi * x)")}, {"p", 1}});
  const auto pressure_at_wall = [&](const ConservationLaw& law, const Box& box) {
    const State state(Discretization(box_mesh(box), 4, on_host()), even);
    return value_of(probe(gas["p"], stack({0.05})), evolved(law, state, 0.3));
  };
  CHECK(pressure_at_wall(gas.law({{"default", "slip_wall"}}), {.cells = {6}}) ==
        Approx(pressure_at_wall(gas.law(), {.cells = {12}, .upper = {2}, .periodic = {true}})).margin(1e-5));
}

TEST_CASE("Couette flow under a sliding adiabatic wall is a steady state") {
  // All the heat of friction leaves through the fixed wall. At the nodes, the fluxes are polynomials that
  // order 2 holds.
  const Model gas("navier_stokes", 2, {{"viscosity", 0.05}}, {{"volume_flux", "central"}});
  const Expr u = stack({2 * y(), 0}), temperature = 1 + 0.72 / 3.5 * 4 * y() * (1 - y() / 2);
  const auto law = gas.law({{"ymin", "isothermal_wall", {{"T", 1}}}, {"ymax", "adiabatic_wall", {{"u", u}}}});
  const Discretization dg(box_mesh({.cells = {1, 3}, .periodic = {true, false}}), 2, on_host());
  const State after =
      evolved(law, {dg, gas.state({{"rho", 1 / temperature}, {"u", u}, {"p", 1}})}, Steps{50});
  CHECK(value_of(norm(gas["u"] - u) + norm(gas["T"] - temperature), after) < 1e-13);
}

TEST_CASE("a lake at rest stays so over a hill") {
  const Model lake("shallow_water", 2, {{"bottom", 0.8 * kBump}});
  const State still(Discretization(rough_box(2, 3), 3, on_host()),
                    lake.state({{"h", 1 - lake["bottom"]}, {"u", 0}}));
  CHECK(value_of(norm(lake["m"]), evolved(lake.law({{"default", "wall"}}), still, Steps{20})) < 1e-13);
}

TEST_CASE("HLLC keeps a stationary contact, which Rusanov's flux smears") {
  const auto change = [](const char* solver) {
    const Model gas("euler", 2, {}, {{"riemann_solver", solver}});
    const Expr rho = 1 + 3 * right_half(), shear = stack({0, 0.5 * right_half()});
    const Box box{.cells = {4, 1}, .lower = {-1, 0}, .periodic = {true}};
    const State state(Discretization(box_mesh(box), 2, on_host()),
                      gas.state({{"rho", rho}, {"u", shear}, {"p", 1}}));
    return value_of(norm(gas["rho"] - rho) + norm(gas["u"] - shear), evolved(gas.law(), state, Steps{10}));
  };
  CHECK(change("hllc") < 1e-13);
  CHECK(change("rusanov") > 0.01);
}

TEST_CASE("HLLC's flux obeys the jump conditions across its waves") {
  // They give F* = (S* (S q - F) + S p* [0, 1, S*]) / (S - S*) on each side of the contact.
  const double frame = GENERATE(-3.0, -0.9, 0.3, 3.0);
  CAPTURE(frame);
  const Model gas("euler", 1, {}, {{"riemann_solver", "hllc"}});
  const auto law = gas.law({{"default", "far_field", {{"rho", 0.5}, {"u", frame}, {"p", 0.4}}}});
  const State state(Discretization(box_mesh({.cells = {1}}), 1, on_host()),
                    gas.state({{"rho", 1}, {"u", frame + 0.2}, {"p", 1}}));

  const double left = frame + 0.2, slowest = std::min(left - std::sqrt(1.4), frame - std::sqrt(1.12));
  const double fastest = std::max(left + std::sqrt(1.4), frame + std::sqrt(1.12));
  const double contact = (0.4 - 1 + left * (slowest - left) - 0.5 * frame * (fastest - frame)) /
                         (slowest - left - 0.5 * (fastest - frame));
  const auto [rho, u, p, s] =
      contact > 0 ? std::array{1.0, left, 1.0, slowest} : std::array{0.5, frame, 0.4, fastest};
  const double energy = p / 0.4 + rho * u * u / 2, star_p = p + rho * (s - u) * (contact - u);
  const auto check = [&, wave = s](const char* field, double q, double flux, double push) {
    const double star = (contact * (wave * q - flux) + wave * star_p * push) / (wave - contact);
    CHECK(value_of(integral(law.numerical_flux.at(field), "xmax"), state) ==
          Approx(slowest * fastest > 0 ? flux : star).epsilon(1e-13));
  };
  check("rho", rho, rho * u, 0);
  check("m", rho * u, rho * u * u + p, 1);
  check("E", energy, (energy + p) * u, contact);
}

TEST_CASE("a material reflects as Fresnel says") {
  // A pulse meets an impedance of 1/3, so -1/2 of it comes back, and 1/2 goes on at 2/3 of the speed.
  const auto pulse = [](const Expr& s) { return exp(-pow((s + 0.5) / 0.12, 2)); };
  const Expr beyond = right_half(), incident = pulse(x() - t());
  const Expr exact = (1 - beyond) * (incident - pulse(-x() - t()) / 2) + beyond * pulse(1.5 * x() - t()) / 2;
  const auto error = [&](const Model& model, const Box& box, const Model::Values& initial,
                         const char* field) {
    const State state(Discretization(box_mesh(box), 5, on_host()), model.state(initial));
    const auto law = model.law({{"xmin", "absorbing"}, {"xmax", "absorbing"}});
    return value_of(maximum(abs(model[field] - exact)), evolved(law, state, 1.0));
  };
  CHECK(error(Model("acoustics", 1, {{"speed", 1 - beyond / 3}, {"density", 1 - beyond / 2}}),
              {.cells = {24}, .lower = {-1}}, {{"p", incident}, {"u", incident}}, "p") < 5e-4);
  CHECK(error(Model("maxwell", 2, {{"epsilon", 1 + 3.5 * beyond}, {"mu", 1 - beyond / 2}}),
              {.cells = {24, 1}, .lower = {-1, 0}, .upper = {1, 0.2}, .periodic = {false, true}},
              {{"E", incident}, {"H", stack({0, -incident})}}, "E") < 5e-4);
}

TEST_CASE("the matched layer absorbs what a mirror sends back") {
  const Model::Options options = GENERATE(Model::Options{}, Model::Options{{"polarization", "te"}});
  CHECK(echo(2, options, /*with_layer=*/false) > 0.1);
  CHECK(echo(2, options, /*with_layer=*/true) < 1e-4);
}

TEST_CASE("a pulse comes back through the matched layer damped by twice the integral of its rate") {
  const Model layer("maxwell", 2, {{"damping", parse("[12 * (max(x - 1.5, 0) / 0.5)^2, 0]")}});
  const Expr pulse = parse("exp(-((x - 0.7) / 0.15)^2)");
  const Box box{.cells = {40, 1}, .upper = {2, 0.1}, .periodic = {false, true}};
  const State state(Discretization(box_mesh(box), 4, on_host()),
                    layer.state({{"E", pulse}, {"H", stack({0, -pulse})}}));
  const State after = evolved(layer.law({{"default", "pec"}}), state, 2.6);
  CHECK(value_of(minimum(layer["E"]), after) == Approx(-std::exp(-4)).epsilon(1e-4));
}

TEST_CASE("the matched layer absorbs in 3-D") { CHECK(echo(3, {}, /*with_layer=*/true) < 1e-3); }

TEST_CASE("a sliding wall drags the lattice into a linear profile") {
  const Model lattice("lattice_boltzmann", 2, {{"viscosity", 0.02}});
  const auto law = lattice.law({{"ymin", "wall"}, {"ymax", "wall", {{"u", stack({0.01, 0})}}}});
  const Box box{.cells = {1, 1}, .periodic = {true, false}};
  const State rest(Discretization(box_mesh(box), 2, on_host()), lattice.state({{"u", 0}}));
  // What is left of the start decays like exp(-viscosity pi^2 t), to 4e-4.
  CHECK(value_of(norm(lattice["u"] / 0.01 - stack({y(), 0})), evolved(law, rest, 40.0)) < 1e-3);
}

TEST_CASE("the lattice's automatic step resolves fast collisions") {
  const int order = GENERATE(1, 4, 8);
  const Model lattice("lattice_boltzmann", 2, {{"viscosity", 1e-5}});
  const Expr rest = lattice.state({{"u", 0}}).front().second;
  State state(Discretization(periodic_box(2, 1), order, on_host()),
              {{"f", rest * (1 + stack({0, 1, -1, 1, -1, 0, 0, 0, 0}) / 10)}});
  AutomaticStep step = automatic_step(lattice.law());
  step.cfl = 1;
  Stepper(ssprk3(), right_hand_side(lattice.law()), step).advance(state, 5e-3);
  CHECK(value_of(norm(lattice["f"] - rest), state) < 1e-4);
}

TEST_CASE("open boundaries bring a channel to the state that they give") {
  const auto distance = [](const Model& model, const Model::Values& start, const Model::Condition& inlet,
                           const Model::Condition& outlet, const Expr& deviation) {
    const Box box{.cells = {1, 1}, .periodic = {false, true}};
    const State state(Discretization(box_mesh(box), 1, on_host()), model.state(start));
    return value_of(norm(deviation), evolved(model.law({inlet, outlet}), state, 200.0));
  };
  const Expr u = stack({0.3, 0});
  const Model gas("euler", 2), lattice("lattice_boltzmann", 2, {{"viscosity", 0.1}});
  CHECK(distance(gas, {{"rho", 1}, {"u", 0}, {"p", 1}}, {"xmin", "inflow", {{"rho", 1.2}, {"u", u}}},
                 {"xmax", "outflow", {{"p", 0.9}}},
                 stack({gas["rho"] - 1.2, gas["u"][0] - 0.3, gas["p"] - 0.9})) < 1e-4);
  const Model water("shallow_water", 2, {{"gravity", 1}});
  CHECK(distance(water, {{"h", 1}, {"u", 0}}, {"xmin", "inflow", {{"m", u}}},
                 {"xmax", "outflow", {{"h", 0.9}}}, stack({water["h"] - 0.9, water["m"][0] - 0.3})) < 1e-4);
  CHECK(distance(lattice, {{"u", 0}}, {"xmin", "far_field", {{"rho", 1.1}, {"u", u / 3}}},
                 {"xmax", "outflow", {{"rho", 1.1}}},
                 stack({lattice["rho"] - 1.1, lattice["u"][0] - 0.1})) < 1e-4);
}

TEST_CASE("a model names what it does not know") {
  const Model gas("euler", 2);
  CHECK_THROWS_WITH(Model("eular", 2), says("physics_test.cpp") && says("did you mean 'euler'?"));
  CHECK_THROWS_WITH(Model("euler", 4), says("no 4-D form"));
  CHECK_THROWS_WITH(Model("euler", 2, {}, {{"gamma", "1.3"}}), says("'gamma' is not an option"));
  CHECK_THROWS_WITH(gas["Mach"], says("did you mean 'mach'?"));
  CHECK_THROWS_WITH(gas.law({{"left", "", {{"p", 1}}}}), says("has no field 'p'"));
  CHECK_THROWS_WITH(gas.state({{"rho", 1}, {"m", 0}}), says("the field 'E' has no value"));
}

TEST_CASE("a model refuses values that its equation cannot take") {
  CHECK_THROWS_WITH(Model("acoustics", 2, {{"speed", -1}}), says("physics_test.cpp") && says("above 0"));
  CHECK_THROWS_WITH(Model("maxwell", 2, {{"damping", stack({x(), -1})}}), says("0 or more"));
  CHECK_THROWS_WITH(Model("euler", 2, {{"riemann_solver", 1}}), says("is an option"));
  CHECK_THROWS_WITH(Model("heat", 2).law({{"default", "robin", {{"transfer", -1}}}}), says("'transfer'"));
  CHECK_THROWS_WITH(Model("acoustics", 2).law({}, {.rhs = {{"u", x()}}}), says("several components"));

  ConservationLaw law = Model("euler", 2).law();
  law.rhs.emplace("m", -0.1 * law.fields.front());
  CHECK_THROWS_WITH(right_hand_side(law), says("several components"));
  law.penalty = 0;
  CHECK_THROWS_WITH(right_hand_side(law), says("the penalty is 0"));
}

TEST_CASE("a formula of numbers is checked as its value is") {
  ConservationLaw law = Model("heat", 2).law();
  for (const Expr& minus_two : {-pow(Expr(2), 1), Expr(1) - 3, -sqrt(Expr(4))}) {
    CAPTURE(to_string(minus_two));
    CHECK_THROWS_WITH(Model("acoustics", 2, {{"speed", minus_two}}), says("cannot be -2"));
    law.penalty = minus_two;
    CHECK_THROWS_WITH(right_hand_side(law), says("the penalty is -2"));
  }
  CHECK_NOTHROW(Model("acoustics", 2).law({}, {.rhs = {{"u", sin(Expr(0))}}}));
}
