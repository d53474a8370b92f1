// Equations for one scalar u.
#include <opflow/models/templates.hpp>

namespace opflow::models {
namespace {

void open_boundaries(Blueprint& model) {
  model.conditions["inflow"] = {.states = {{"u", model.datum("u")}}};
  model.conditions["outflow"] = {
      .viscous_flux = model.no_flux(),
      .remedy = "use the condition 'inflow' with the value of u; it lets a flow out as well"};
}

}  // namespace

/// du/dt + div(velocity u) = 0. The flux is upwind, also where the velocity jumps.
void advection(Blueprint& model) {
  const Expr u = model.field("u");
  const Expr velocity = model.parameter("velocity", model.vector());
  model.law.flux = {{"u", velocity * u}};
  const Expr outward = dot(velocity, normal());
  model.law.numerical_flux = {{"u", interior(max(outward, 0) * u) + exterior(min(outward, 0) * u)}};
  model.law.wave_speed = abs(outward);
  open_boundaries(model);
  model.conditions["wall"] = {.flux = model.no_flux(), .viscous_flux = model.no_flux()};
}

/// du/dt + div(direction u² / 2) = 0
void burgers(Blueprint& model) {
  const Expr u = model.field("u"), direction = model.parameter("direction", model.vector(), 1);
  model.law.flux = {{"u", u * u / 2 * direction}};
  model.law.wave_speed = abs(u * dot(direction, normal()));
  // Tadmor's, which conserves u².
  model.offer_two_point_flux(
      {{"u", (avg(u * u) + interior(u) * exterior(u) / 2) / 3 * dot(avg(direction), normal())}});
  open_boundaries(model);
}

/// du/dt = div(conductivity grad u) + source
void heat(Blueprint& model) {
  const Expr u = model.field("u"), conductivity = model.parameter("conductivity", {}, 1, Demand::NotNegative);
  model.law.viscous_flux = {{"u", conductivity * grad(u)}};
  model.law.rhs = {{"u", model.parameter("source", {}, 0)}};
  model.law.diffusivity = conductivity;
  model.quantities.emplace("heat_flux", -conductivity * grad(u));

  model.conditions["dirichlet"] = {.states = {{"u", model.datum("u", {}, 0)}}};
  model.conditions["neumann"] = {.viscous_flux = {{"u", model.datum("flux", {}, 0)}}};
  const Expr transfer = model.datum("transfer", {}, {}, Demand::NotNegative);
  const Expr ambient = model.datum("u", {}, 0);
  model.conditions["robin"] = {.viscous_flux = {{"u", transfer * (ambient - u)}}};
}

/// -div(conductivity grad u) = source, the steady state of the heat equation.
void poisson(Blueprint& model) {
  heat(model);
  model.law.viscous_scheme = ViscousScheme::InteriorPenalty;
}

/// -div(conductivity grad u) - wavenumber² u = source, for the amplitude of u exp(-iωt).
void helmholtz(Blueprint& model) {
  poisson(model);
  const Expr k = model.parameter("wavenumber");
  const Expr u = model.law.fields.front(), conductivity = model.quantities.at("conductivity");
  add_terms(model.law, {{"u", k * k * u}}, {});

  // Bayliss and Turkell's first condition, which is Sommerfeld's on a flat boundary.
  const Expr spreading = (model.dimension() - 1) / 2.0 * model.datum("curvature", {}, 0);
  const Expr admittance = complex(0, 1) * k * sqrt(conductivity) - spreading * conductivity;
  model.conditions["radiation"] = {.viscous_flux = {{"u", admittance * u + model.datum("flux", {}, 0)}}};
}

}  // namespace opflow::models
