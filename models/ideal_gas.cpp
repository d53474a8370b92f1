#include <opflow/models/ideal_gas.hpp>

namespace opflow::models {

using Table = ConservationLaw::Table;

Table ranocha(const Gas& gas, const Expr& n) {
  // Halved at the nodes, so that a pair needs only sums.
  const Expr own = interior(gas.u / 2), other = exterior(gas.u / 2);
  const Expr mass = log_mean(gas.rho) * (dot(own, n) + dot(other, n));
  const Expr specific_energy = 2 * dot(own, other) + 1 / log_mean(gas.rho / gas.internal_energy);
  const Expr work = interior(gas.p) * dot(other, n) + exterior(gas.p) * dot(own, n);
  return {{"rho", mass}, {"m", mass * (own + other) + avg(gas.p) * n}, {"E", mass * specific_energy + work}};
}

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

Table low_mach(const Gas& gas) {
  const Expr n = normal(), un = dot(gas.u, n);
  const auto larger = [](const Expr& e) { return max(interior(e), exterior(e)); };
  const Expr half_speed = larger(abs(un) + gas.c) / 2;
  const Expr stiffness = avg(gas.gamma * gas.p), compression = jump(gas.p) / stiffness;
  // A shock may run into gas at rest, so a jump in pressure counts too. At 1 the flux is Rusanov's.
  const Expr mach = min(sqrt(larger(dot(gas.m, gas.u)) / stiffness + 4 * compression * compression), 1);

  const Expr by_sound = avg(gas.rho) * compression;
  const Expr mass = half_speed * (by_sound + mach * (jump(gas.rho) - by_sound));
  const Expr friction = half_speed * mach * avg(gas.rho) * jump(gas.u);
  const Expr energy =
      half_speed * jump(gas.internal_energy) + mass * avg(dot(gas.u, gas.u)) / 2 + dot(avg(gas.u), friction);
  return {{"rho", avg(dot(gas.m, n)) + mass},
          {"m", avg(gas.m * un + gas.p * n) + mass * avg(gas.u) + friction},
          {"E", avg((gas.energy + gas.p) * un) + energy}};
}

}  // namespace opflow::models
