// An ideal gas, and its fluxes between two states.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow::models {

/// In the conserved variables: the density rho, the momentum m and the total energy E per volume.
struct Gas {
  ConservationLaw::Table conserved(const Expr& density, const Expr& velocity, const Expr& pressure) const {
    return {{"rho", density},
            {"m", density * velocity},
            {"E", pressure / (gamma - 1) + density * dot(velocity, velocity) / 2}};
  }

  Expr rho, m, energy, gamma;
  Expr u = m / rho;
  Expr internal_energy = energy - dot(m, u) / 2;
  Expr p = (gamma - 1) * internal_energy;
  Expr c = sqrt(gamma * p / rho);
};

/// Ranocha's two-point flux. It conserves entropy and kinetic energy, and keeps a uniform pressure uniform.
/// `n` is the normal, with as many entries as the velocity.
ConservationLaw::Table ranocha(const Gas& gas, const Expr& n);

/// Toro, Spruce and Speares's solver: two outer waves, at Davis's speeds, and a contact between them.
ConservationLaw::Table hllc(const Gas& gas);

/// Rusanov's flux, in which the damping of jumps in velocity and entropy is scaled by the Mach number.
/// Only jumps in pressure are still damped at the speed of sound.
ConservationLaw::Table low_mach(const Gas& gas);

}  // namespace opflow::models
