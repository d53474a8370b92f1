// The entropy of a gas, its Riemann solver for low Mach numbers, and its subgrid viscosity.
#include "entropy.hpp"

namespace opflow::test {
namespace {

const Model::Options kLowMach{{"riemann_solver", "low_mach"}}, kVreman{{"subgrid", "vreman"}};

/// With no smoothness at all, and a flow through every face.
State rough_gas(const Model& gas, const Discretization& dg) {
  const int d = dg.mesh().dimension();
  const Fields random{
      {"a", noise(dg, {}, 1)}, {"b", noise(dg, d == 1 ? Shape{} : Shape{d}, 2)}, {"c", noise(dg, {}, 3)}};
  return {dg, gas.state({{"rho", exp(input("a") / 2)}, {"u", input("b")}, {"p", exp(input("c") / 2)}}),
          random};
}

/// The share of its kinetic energy that Gresho's steady vortex loses by t = 0.1.
double gresho_loss(double mach, const Model::Options& options) {
  const Model gas("euler", 2, {}, options);
  const Expr r = max(length(position(2) - 0.5), 1e-9), inner = min(r, 0.2), outer = min(max(r, 0.2), 0.4);
  const Expr swirl = max(min(5 * r, 2 - 5 * r), 0) / r * stack({0.5 - y(), x() - 0.5});
  const Expr p = 1 / (1.4 * mach * mach) + 12.5 * (inner * inner + outer * outer - 0.04) -
                 20 * (outer - 0.2) + 4 * log(5 * outer);
  const Box box{.cells = {8, 8}, .periodic = {true}, .element = "quadrilateral"};
  const State start(Discretization(box_mesh(box), 1, on_host()),
                    gas.state({{"rho", 1}, {"u", swirl}, {"p", p}}));
  ConservationLaw law = gas.law();
  law.shock_capturing = ShockCapturing::Never;
  const Expr energy = integral(dot(gas["m"], gas["u"]));
  return 1 - value_of(energy, evolved(law, start, 0.1)) / value_of(energy, start);
}

}  // namespace

TEST_CASE("between its nodes a gas conserves entropy, unless its volume flux is central") {
  const int d = GENERATE(1, 2, 3);
  const Discretization dg(curved_lines(d, /*periodic=*/true), 3, on_host());
  const auto production = [&](const Model::Options& options) {
    const Model gas("euler", d, {{"gamma", 1.3}}, options);
    ConservationLaw law = gas.law();
    law.numerical_flux = Model("euler", d, {{"gamma", 1.3}}).law().two_point_flux;
    return entropy_production(gas, law, rough_gas(gas, dg));
  };
  CHECK(std::abs(production({})) < 1e-14);
  CHECK(std::abs(production({{"volume_flux", "central"}})) > 1e-4);
}

TEST_CASE("walls only add to a gas's entropy") {
  const int d = GENERATE(1, 2);
  const auto [name, wall, solver] =
      GENERATE(table<std::string, std::string, std::string>({{"euler", "wall", "rusanov"},
                                                             {"euler", "wall", "hllc"},
                                                             {"euler", "wall", "low_mach"},
                                                             {"navier_stokes", "adiabatic_wall", "rusanov"},
                                                             {"navier_stokes", "slip_wall", "rusanov"}}));
  CAPTURE(d, wall, solver);
  const Model gas(name, d, name == "euler" ? Model::Values() : Model::Values{{"viscosity", 0}},
                  {{"riemann_solver", solver}});
  // Without jumps inside the mesh, all that is produced comes from the walls.
  const Discretization dg(curved_lines(d, /*periodic=*/false), 3, on_host());
  for (const double inward : {-4.0, -0.1, 0.1, 4.0}) {
    const State state(dg, gas.state({{"rho", 1 + x()}, {"u", inward * (0.5 - position(d))}, {"p", 2 - x()}}));
    CHECK(entropy_production(gas, gas.law({{"default", wall}}), state) > 1e-5);
  }
}

TEST_CASE("off lines, a gas is over-integrated") {
  const Model gas("euler", 2);
  const State state(Discretization(periodic_box(2, 2), 2, on_host()),
                    gas.state({{"rho", 2 + sin(9 * x())}, {"u", cos(7 * position(2))}, {"p", 2}}));
  const auto rate = [&](ConservationLaw law, std::optional<int> quadrature = {}) {
    law.quadrature = quadrature.value_or(law.quadrature);
    return state.evaluate(right_hand_side(law)).at("E").values();
  };
  const ConservationLaw central = Model("euler", 2, {}, {{"volume_flux", "central"}}).law();
  CHECK(distance(rate(gas.law()), rate(central, 6)) < 1e-11);
  CHECK(distance(rate(gas.law()), rate(central)) > 1);
}

TEST_CASE("the solver for low Mach numbers produces entropy at every jump, and is Rusanov's at strong ones") {
  // Each element has a state of its own. Speeds range from 1e-4 to 10, and ratios up to 1e4.
  const double roughness = GENERATE(0.003, 0.1, 1.0, 5.0);
  CAPTURE(roughness);
  const Model gas("euler", 2, {}, kLowMach);
  const Box box{.cells = {50, 50}, .periodic = {true}, .element = "quadrilateral"};
  const Discretization dg(box_mesh(box), 1, on_host());
  const Expr a = input("a");
  const Expr speed = pow(10.0, 5 * element_mean(x()) - 4) * stack({a[0], a[1]});
  const NamedExprs values =
      gas.state({{"rho", exp(roughness * a[2])}, {"u", speed}, {"p", exp(roughness * pow(a[3], 5))}});
  const State state(dg, values, {{"a", noise(dg, Type(Domain::element(), Shape{4}))}});

  // Tadmor's condition, with the variables of the entropy -rho s / (gamma - 1).
  const ConservationLaw law = gas.law();
  const Expr rho = gas["rho"], u = gas["u"], p = gas["p"], beta = rho / p, n = normal();
  const Expr produced =
      jump(-log(p / pow(rho, 1.4)) / 0.4 - beta * dot(u, u) / 2) * law.numerical_flux.at("rho") +
      dot(jump(beta * u), law.numerical_flux.at("m")) - jump(beta) * law.numerical_flux.at("E") -
      dot(jump(gas["m"]), n);
  CHECK(value_of(minimum(produced), state) > 0);

  if (roughness < 1) return;
  const Expr is_strong = max(interior(p) / exterior(p), exterior(p) / interior(p)) > 2.1;
  const Expr fastest = max(interior(*law.wave_speed), exterior(*law.wave_speed));
  CHECK(value_of(maximum(where(is_strong, 1.0, 0.0)), state) == 1);
  for (const auto& [name, flux] : law.flux) {
    const Expr rusanov = dot(avg(flux), n) + fastest * jump(gas[name]) / 2;
    CHECK(value_of(maximum(where(is_strong,
                                 length(law.numerical_flux.at(name) - rusanov) / (1 + length(rusanov)), 0)),
                   state) < 1e-10);
  }
}

TEST_CASE("with the solver for low Mach numbers, Gresho's vortex decays alike at any of them") {
  const double slow = gresho_loss(1e-3, kLowMach);
  CHECK(slow > 0);
  CHECK(gresho_loss(1e-2, kLowMach) == Approx(slow).epsilon(0.02));
  CHECK(gresho_loss(1e-1, kLowMach) == Approx(slow).epsilon(0.1));
  CHECK(gresho_loss(1e-2, {}) > 4 * slow);
}

TEST_CASE("the subgrid viscosity is Vreman's, and vanishes in pure shear and at rest") {
  const auto [element, nodes, share] =
      GENERATE(table<std::string, int, int>({{"hexahedron", 27, 1}, {"simplex", 10, 6}}));
  const Model gas("navier_stokes", 3, {{"viscosity", 0}, {"subgrid_constant", 0.1}}, kVreman);
  const Discretization dg(box_mesh({.cells = {1, 1, 2}, .element = element}), 2, on_host());
  const auto viscosity = [&](const Expr& u) {
    const State state(dg, gas.state({{"rho", 2}, {"u", u}, {"p", 1}}));
    return state.evaluate(gas["subgrid_viscosity"]).values();
  };
  // The gradient's rows give beta = [[5, 2, 3], [2, 2, -1], [3, -1, 10]], times the width squared.
  const double invariant = 5 * 2 - 2 * 2 + 5 * 10 - 3 * 3 + 2 * 10 - 1 * 1,
               width = std::cbrt(0.5 / share / nodes);
  const double expected = 2 * 0.1 * width * width * std::sqrt(invariant / 17);
  CHECK(distance(viscosity(stack({x() + 2 * y(), y() + z(), 3 * x() - z()})),
                 std::vector(dg.node_count(), expected)) < 1e-14);
  CHECK(magnitude(viscosity(stack({3, 1, 0}) * (x() - 3 * y() + z()))) < 1e-14);
  CHECK(magnitude(viscosity(0)) == 0);
}

TEST_CASE("the subgrid viscosity only takes kinetic energy, and conducts heat by its Prandtl number") {
  const int d = GENERATE(2, 3);
  const Discretization dg(curved_lines(d, /*periodic=*/true), 2, on_host());
  const auto model = [&](double constant, double prandtl) {
    return Model("navier_stokes", d,
                 {{"viscosity", 0}, {"subgrid_constant", constant}, {"turbulent_prandtl", prandtl}}, kVreman);
  };
  const Model gas = model(0.07, 0.9);
  const State state = rough_gas(gas, dg);
  const auto gain = [&](const Model& other, const Expr& density) {
    return value_of(integral(rate_of(density, gas.law()) - rate_of(density, other.law())), state);
  };
  CHECK(gain(model(0, 0.9), dot(gas["m"], gas["u"]) / 2) < -1e-2);
  CHECK(std::abs(gain(model(0, 0.9), gas["E"])) < 1e-12);
  // Conduction evens out the temperature, in proportion to 1 / Pr.
  const Expr variance = gas["rho"] * pow(gas["T"], 2);
  CHECK(gain(model(0.07, 1.8), variance) < -1e-2);
  CHECK(gain(model(0.07, 2.7), variance) == Approx(4.0 / 3 * gain(model(0.07, 1.8), variance)));
}

TEST_CASE("the automatic step follows a subgrid viscosity, which leaves a gas at rest alone") {
  const Model gas("navier_stokes", 2, {{"viscosity", 0}, {"subgrid_constant", 30}}, kVreman);
  const Discretization dg(box_mesh({.cells = {3, 3}, .periodic = {true}, .element = "quadrilateral"}), 3,
                          on_host());
  const Expr energy = integral(dot(gas["m"], gas["u"]));
  const State rest(dg, gas.state({{"rho", 1}, {"u", 0}, {"p", 1}}));
  CHECK(value_of(energy, evolved(gas.law(), rest, Steps{3})) < 1e-26);

  const Expr cells = parse("0.3 * [sin(2 * pi * x) * cos(2 * pi * y), -cos(2 * pi * x) * sin(2 * pi * y)]");
  const State start(dg, gas.state({{"rho", 1}, {"u", cells}, {"p", 1}}));
  const State end = evolved(gas.law(), start, Steps{40});
  CHECK(end.time() < evolved(Model("euler", 2).law(), start, Steps{40}).time() / 4);
  CHECK(value_of(energy, end) < 0.9 * value_of(energy, start));
}

}  // namespace opflow::test
