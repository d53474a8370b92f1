// Defines a new PDE, the shallow-water equations, by its fluxes alone.
#include <cmath>
#include <iostream>

#include <opflow/opflow.hpp>

using namespace opflow;

int main() {
  const Discretization dg(box_mesh({.cells = {12, 12}, .lower = {-1, -1}, .upper = {1, 1}}), /*order=*/3);

  // 1. A conservation law needs its fluxes and a wave speed; the numerical flux defaults to Rusanov's.
  const Expr h = input("h"), discharge = input("discharge", Shape{2}), n = normal();
  const Expr u = discharge / h, g = 9.81;
  const ConservationLaw law{
      .fields = {h, discharge},
      .flux = {{"h", discharge}, {"discharge", outer(discharge, u) + g * h * h / 2 * identity(2)}},
      .wave_speed = abs(dot(u, n)) + sqrt(g * h),
      .boundaries = {{"default", {{"discharge", discharge - 2 * dot(discharge, n) * n}}}}};

  // 2. Release a mound of water in a closed basin.
  State state(dg, {{"h", 1 + 0.1 * exp(-10 * (x() * x() + y() * y()))}, {"discharge", stack({0.0, 0.0})}});
  const Operator totals{{"volume", integral(h)}, {"crest", maximum(h)}};
  const Fields before = state.evaluate(totals);
  Stepper(ssprk3(), right_hand_side(law), automatic_step(law)).advance(state, /*until=*/0.2);
  const Fields after = state.evaluate(totals);

  // The mound spreads into a low ring, and no water is lost.
  const double leak = after.at("volume").value() - before.at("volume").value();
  const double crest = after.at("crest").value();
  std::cout << "crest " << before.at("crest").value() << " -> " << crest << ", change of volume " << leak
            << '\n';
  return std::abs(leak) < 1e-12 && crest > 1 && crest < 1.05 ? 0 : 1;
}
