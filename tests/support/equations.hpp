// Conservation laws for tests, in any dimension.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow::test {

/// u is carried along the diagonal, at speed 1 on each axis, and nothing flows in.
inline ConservationLaw advection(int dimension) {
  const Expr u = input("u"), a = stack(std::vector<Expr>(dimension, 1.0));
  return {.fields = {u},
          .flux = {{"u", a * u}},
          .wave_speed = abs(dot(a, normal())),
          .boundaries = {{"default", {{"u", 0}}}}};
}

/// Sound of speed 1 between hard walls, with Rusanov's flux.
inline ConservationLaw acoustics(int dimension) {
  const Expr p = input("p"), u = input("u"), n = normal();
  return {.fields = {p, u},
          .flux = {{"p", u}, {"u", p * identity(dimension)}},
          .wave_speed = Expr(1),
          .boundaries = {{"default", {{"u", u - 2 * dot(u, n) * n}}}}};
}

inline ConservationLaw euler(int dimension) {
  const Expr rho = input("rho"), m = input("m"), energy = input("energy");
  const Expr u = m / rho, p = 0.4 * (energy - dot(m, u) / 2);
  return {.fields = {rho, m, energy},
          .flux = {{"rho", m}, {"m", outer(m, u) + p * identity(dimension)}, {"energy", (energy + p) * u}},
          .wave_speed = abs(dot(u, normal())) + sqrt(1.4 * p / rho)};
}

}  // namespace opflow::test
