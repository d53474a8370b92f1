// The flow of an ideal gas.
#include <opflow/models/ideal_gas.hpp>
#include <opflow/models/templates.hpp>

namespace opflow::models {
namespace {

/// Where a subsonic condition gives only the velocity or the pressure, the other follows from the sound wave
/// that leaves. To copy it from inside would be unstable.
void open_boundaries(Blueprint& model, const Gas& gas) {
  const Expr rho = model.datum("rho"), u = model.datum("u", model.vector()), n = normal();
  model.primitive = {.states = gas.conserved(rho, u, model.datum("p"))};
  model.conditions["far_field"] = model.primitive;

  const Expr impedance = gas.rho * gas.c;
  const Expr inlet_pressure = model.datum("p", {}, gas.p + impedance * dot(gas.u - u, n));
  model.conditions["inflow"] = {.states = gas.conserved(rho, u, inlet_pressure),
                                .remedy = "a supersonic 'inflow' needs p; give it, or use 'far_field'"};

  const Expr drop = where(dot(gas.u, n) < gas.c, gas.p - model.datum("p", {}, gas.p), 0);
  model.conditions["outflow"] = {
      .states = gas.conserved(gas.rho - drop / (gas.c * gas.c), gas.u + drop / impedance * n, gas.p - drop),
      .viscous_flux = model.no_flux(),
      .remedy =
          "use 'far_field' with the gas outside, 'transmissive' or 'inflow'; a subsonic 'outflow' needs p"};

  // No wave enters against a supersonic flow, so it leaves with the full order of accuracy.
  Recipe& open = model.conditions["transmissive"] = model.transmissive_condition();
  for (auto& [name, state] : open.states) state = where(dot(gas.u, n) < gas.c, state, input(name));
}

/// What Euler's and Navier and Stokes's equations share: all but the viscous terms and the walls.
Gas inviscid_flow(Blueprint& model) {
  Gas gas{model.field("rho"), model.field("m", model.vector()), model.field("E"),
          model.parameter("gamma", {}, 1.4, Demand::AboveOne)};
  const Expr gas_constant = model.parameter("gas_constant", {}, 1, Demand::Positive);
  model.law.flux = {{"rho", gas.m},
                    {"m", outer(gas.m, gas.u) + gas.p * identity(model.dimension())},
                    {"E", (gas.energy + gas.p) * gas.u}};
  model.law.wave_speed = abs(dot(gas.u, normal())) + gas.c;
  model.offer_two_point_flux(ranocha(gas, normal()));
  const std::string solver = model.option("riemann_solver", {"rusanov", "hllc", "low_mach"});
  if (solver != "rusanov") model.law.numerical_flux = solver == "hllc" ? hllc(gas) : low_mach(gas);
  model.law.shock_indicator = gas.rho * gas.p;
  model.law.positive = {gas.rho, gas.p};
  model.quantities.insert({{"u", gas.u},
                           {"p", gas.p},
                           {"T", gas.p / gas.rho / gas_constant},
                           {"c", gas.c},
                           {"mach", length(gas.u) / gas.c}});

  open_boundaries(model, gas);
  return gas;
}

/// Vreman's kinematic eddy viscosity, without its constant. The filter's width is the edge of a cube with
/// the volume that an element has for each node.
Expr vreman(const Expr& shear, int dimension) {
  // As a sum of squares, his invariant cannot round to below zero.
  Expr minors = 0;
  for (int i = 0; i < dimension; ++i)
    for (int j = 0; j < i; ++j) {
      const Expr minor = cross(shear[i], shear[j]);
      minors += dot(minor, minor);
    }
  const Expr squares = trace(dot(shear, transpose(shear))), nodes = element_sum(1.0 + 0 * x());
  return pow(element_volume() / nodes, 2.0 / dimension) * sqrt(where(squares > 0, minors / squares, 0));
}

}  // namespace

void euler(Blueprint& model) {
  const Gas gas = inviscid_flow(model);
  model.conditions["wall"] = {.states = {{"m", mirrored(gas.m)}}, .viscous_flux = model.no_flux()};
}

/// With Stokes's hypothesis and Fourier's law.
void navier_stokes(Blueprint& model) {
  const Gas gas = inviscid_flow(model);
  const Expr gas_constant = model.quantities.at("gas_constant"), shear = grad(gas.u), n = normal();
  Expr mu = model.parameter("viscosity", {}, {}, Demand::NotNegative);
  // The conductivity, over the heat capacity at constant pressure.
  Expr conduction = mu / model.parameter("prandtl", {}, 0.72, Demand::Positive);
  model.law.diffusivity = max(4.0 / 3 * mu, gas.gamma * conduction) / gas.rho;
  if (model.option("subgrid", {"none", "vreman"}) == "vreman") {
    const Expr eddy = model.parameter("subgrid_constant", {}, 0.07, Demand::NotNegative) * gas.rho *
                      vreman(shear, model.dimension());
    const Expr turbulent_prandtl = model.parameter("turbulent_prandtl", {}, 0.9, Demand::Positive);
    mu += eddy;
    conduction += eddy / turbulent_prandtl;
    // The eddies' stress is quadratic in the shear, so it answers a change twice as strongly.
    *model.law.diffusivity += max(8.0 / 3, gas.gamma / turbulent_prandtl) * eddy / gas.rho;
    model.quantities.emplace("subgrid_viscosity", eddy);
  }
  const Expr stress = mu * (shear + transpose(shear) - 2.0 / 3 * trace(shear) * identity(model.dimension()));
  const Expr heat = gas.gamma * gas_constant / (gas.gamma - 1) * conduction * grad(model.quantities.at("T"));
  model.law.viscous_flux = {{"m", stress}, {"E", dot(gas.u, stress) + heat}};
  model.quantities.emplace("stress", stress);

  // The states are values on the wall, which would leak through a Riemann solver. So the inviscid flux is
  // given: the pressure, raised by the sound wave that stops a flow into the wall. That only
  // adds to the gas's entropy.
  const ConservationLaw::Table sealed{{"rho", 0.0}, {"m", (gas.p + gas.c * dot(gas.m, n)) * n}, {"E", 0.0}};
  const Expr u = model.datum("u", model.vector(), 0), traction = dot(interior(stress), n);
  model.conditions["isothermal_wall"] = {
      .states =
          gas.conserved(gas.rho, u, gas.rho * gas_constant * model.datum("T", {}, {}, Demand::Positive)),
      .flux = sealed,
      .viscous_flux = {{"rho", 0.0}}};
  model.conditions["adiabatic_wall"] = {.states = gas.conserved(gas.rho, u, gas.p),
                                        .flux = sealed,
                                        .viscous_flux = {{"rho", 0.0}, {"E", dot(u, traction)}}};
  model.conditions["slip_wall"] = {.flux = sealed,
                                   .viscous_flux = {{"rho", 0.0}, {"m", dot(traction, n) * n}, {"E", 0.0}}};
}

}  // namespace opflow::models
