// An ideal gas, in the conserved variables: density rho, momentum m and total energy E per volume.
#include <opflow/models/templates.hpp>

namespace opflow::models {
namespace {

using Table = ConservationLaw::Table;

struct Gas {
  explicit Gas(Blueprint& model)
      : rho(model.field("rho")),
        m(model.field("m", model.vector())),
        energy(model.field("E")),
        gamma(model.parameter("gamma", {}, 1.4, Demand::AboveOne)),
        gas_constant(model.parameter("gas_constant", {}, 1, Demand::Positive)) {}

  Table conserved(const Expr& density, const Expr& velocity, const Expr& pressure) const {
    return {{"rho", density},
            {"m", density * velocity},
            {"E", pressure / (gamma - 1) + density * dot(velocity, velocity) / 2}};
  }

  Expr rho, m, energy, gamma, gas_constant;
  Expr u = m / rho;
  Expr p = (gamma - 1) * (energy - dot(m, u) / 2);
  Expr temperature = p / rho / gas_constant;
  Expr c = sqrt(gamma * p / rho);
};

/// Toro, Spruce and Speares's solver: two outer waves, at Davis's speeds, and a contact between them.
Table hllc(const Gas& gas) {
  const Expr n = normal(), un = dot(gas.u, n);
  const Expr slowest = min(interior(un - gas.c), exterior(un - gas.c));
  const Expr fastest = max(interior(un + gas.c), exterior(un + gas.c));
  const Expr swept_in = interior(gas.rho) * (slowest - interior(un));
  const Expr swept_out = exterior(gas.rho) * (fastest - exterior(un));
  const Expr contact =
      (swept_in * interior(un) - swept_out * exterior(un) - jump(gas.p)) / (swept_in - swept_out);

  // The flux is that of the side upwind of the contact, plus what that side's outer wave carries across.
  const auto upwind = [&](const Expr& e) { return where(contact >= 0, interior(e), exterior(e)); };
  const Expr rho = upwind(gas.rho), m = upwind(gas.m), energy = upwind(gas.energy);
  const Expr v = upwind(un), p = upwind(gas.p), wave = where(contact >= 0, slowest, fastest);
  const Expr crossing = where(contact >= 0, min(slowest, 0), max(fastest, 0));
  const Expr squeeze = (wave - v) / (wave - contact), gain = contact - v;
  const Expr star_energy = squeeze * (energy + gain * (rho * contact + p / (wave - v)));
  return {{"rho", rho * v + crossing * (squeeze * rho - rho)},
          {"m", m * v + p * n + crossing * (squeeze * (m + rho * gain * n) - m)},
          {"E", (energy + p) * v + crossing * (star_energy - energy)}};
}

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
      .remedy = "use 'far_field' with the gas outside, or 'inflow'; a subsonic 'outflow' needs p"};
}

/// What Euler's and Navier and Stokes's equations share: all but the viscous terms and the walls.
Gas inviscid_flow(Blueprint& model) {
  Gas gas(model);
  model.law.flux = {{"rho", gas.m},
                    {"m", outer(gas.m, gas.u) + gas.p * identity(model.dimension())},
                    {"E", (gas.energy + gas.p) * gas.u}};
  model.law.wave_speed = abs(dot(gas.u, normal())) + gas.c;
  if (model.option("riemann_solver", {"rusanov", "hllc"}) == "hllc") model.law.numerical_flux = hllc(gas);
  model.quantities.insert(
      {{"u", gas.u}, {"p", gas.p}, {"T", gas.temperature}, {"c", gas.c}, {"mach", length(gas.u) / gas.c}});

  open_boundaries(model, gas);
  return gas;
}

}  // namespace

void euler(Blueprint& model) {
  const Gas gas = inviscid_flow(model);
  model.conditions["wall"] = {.states = {{"m", mirrored(gas.m)}}, .viscous_flux = model.no_flux()};
}

/// With Stokes's hypothesis and Fourier's law.
void navier_stokes(Blueprint& model) {
  const Gas gas = inviscid_flow(model);
  const Expr mu = model.parameter("viscosity", {}, {}, Demand::NotNegative);
  const Expr prandtl = model.parameter("prandtl", {}, 0.72, Demand::Positive);
  const Expr conductivity = gas.gamma * gas.gas_constant / ((gas.gamma - 1) * prandtl) * mu;
  const Expr shear = grad(gas.u), n = normal();
  const Expr stress = mu * (shear + transpose(shear) - 2.0 / 3 * trace(shear) * identity(model.dimension()));
  model.law.viscous_flux = {{"m", stress}, {"E", dot(gas.u, stress) + conductivity * grad(gas.temperature)}};
  model.law.diffusivity = max(4.0 / 3, gas.gamma / prandtl) * mu / gas.rho;
  model.quantities.emplace("stress", stress);

  // The states are values on the wall, which would leak through a Riemann solver. So the inviscid flux is
  // given: the pressure, raised by the sound wave that stops a flow into the wall.
  const Table sealed{{"rho", 0.0}, {"m", (gas.p + gas.c * dot(gas.m, n)) * n}, {"E", 0.0}};
  const Expr u = model.datum("u", model.vector(), 0), traction = dot(interior(stress), n);
  model.conditions["isothermal_wall"] = {
      .states =
          gas.conserved(gas.rho, u, gas.rho * gas.gas_constant * model.datum("T", {}, {}, Demand::Positive)),
      .flux = sealed,
      .viscous_flux = {{"rho", 0.0}}};
  model.conditions["adiabatic_wall"] = {.states = gas.conserved(gas.rho, u, gas.p),
                                        .flux = sealed,
                                        .viscous_flux = {{"rho", 0.0}, {"E", dot(u, traction)}}};
  model.conditions["slip_wall"] = {.flux = sealed,
                                   .viscous_flux = {{"rho", 0.0}, {"m", dot(traction, n) * n}, {"E", 0.0}}};
}

}  // namespace opflow::models
