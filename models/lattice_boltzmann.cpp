// A kinetic model of a liquid that hardly compresses.
#include <numbers>

#include <opflow/models/templates.hpp>

namespace opflow::models {
namespace {

/// D2Q9: rest, the four axes, and the four diagonals. The speed of sound is 1 / sqrt(3).
struct Lattice {
  Expr equilibrium(const Expr& rho, const Expr& u) const {
    const Expr along = dot(velocities, u);
    return weights * rho * (1 + 3 * along + 4.5 * along * along - 1.5 * dot(u, u));
  }

  static Expr reversed(const Expr& f) {
    return stack({f[0], f[3], f[4], f[1], f[2], f[7], f[8], f[5], f[6]});
  }

  Expr along_x = stack({0, 1, 0, -1, 0, 1, -1, -1, 1});
  Expr along_y = stack({0, 0, 1, 0, -1, 1, 1, -1, -1});
  Expr velocities = transpose(stack({along_x, along_y}));
  Expr weights = stack({16, 4, 4, 4, 4, 1, 1, 1, 1}) / 36;
};

}  // namespace

/// Nine populations f, each carried at its own velocity, relax to their equilibrium (BGK).
void lattice_boltzmann(Blueprint& model) {
  model.require_dimension(2, 2);
  const Lattice lattice;
  const Expr f = model.field("f", Shape{9});
  const Expr relaxation_time = 3 * model.parameter("viscosity", {}, {}, Demand::Positive);
  const Expr rho = dot(f, in_shape(1, Shape{9})), u = dot(f, lattice.velocities) / rho;
  const Expr disequilibrium = f - lattice.equilibrium(rho, u), speeds = dot(lattice.velocities, normal());

  model.law.flux = {{"f", transpose(stack({f * lattice.along_x, f * lattice.along_y}))}};
  model.law.numerical_flux = {{"f", speeds * where(speeds > 0, interior(f), exterior(f))}};
  model.law.rhs = {{"f", -disequilibrium / relaxation_time}};
  model.law.wave_speed = std::numbers::sqrt2;
  model.quantities.insert({{"rho", rho}, {"u", u}, {"p", rho / 3}});

  const Expr density = model.datum("rho", {}, 1), velocity = model.datum("u", Shape{2});
  model.primitive = {.states = {{"f", lattice.equilibrium(density, velocity)}}};
  model.conditions["far_field"] = model.primitive;
  const Expr leaving =
      u + (1 - density / rho) * std::numbers::inv_sqrt3 * normal();  // Keeps the outgoing sound.
  model.conditions["outflow"] = {.states = {{"f", lattice.equilibrium(density, leaving) + disequilibrium}},
                                 .viscous_flux = model.no_flux()};
  const Expr push = 6 * lattice.weights * rho * dot(lattice.velocities, model.datum("u", Shape{2}, 0));
  model.conditions["wall"] = {.states = {{"f", Lattice::reversed(f) + push}},
                              .viscous_flux = model.no_flux()};
}

}  // namespace opflow::models
