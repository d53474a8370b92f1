// A standing sound wave in a box with hard walls: dp/dt = -c div u, du/dt = -c grad p.
#include <cmath>
#include <iostream>

#include <opflow/opflow.hpp>

using namespace opflow;

int main() {
  const Discretization dg(box_mesh({.cells = {8, 8}}), /*order=*/4);

  // 1. The operator, with the upwind flux. A hard wall mirrors the velocity.
  const Expr p = input("p"), u = input("u", Shape{2}), c = input("c"), n = normal();
  const Boundaries walls{{"default", {{"u", u - 2 * dot(u, n) * n}}}};
  const Expr mismatch = dot(n, jump(u, walls)) - jump(p, walls);
  const Operator wave{{"p", c * (-div(u) + lift(mismatch) / 2)},
                      {"u", c * (-grad(p) - lift(n * mismatch) / 2)}};

  // 2. The state, and a stepper that fuses its updates into the operator's kernel.
  const Expr mode = cos(pi() * x()) * cos(pi() * y());
  State state(dg, {{"p", mode}, {"u", stack({0.0, 0.0})}});
  Stepper stepper(lsrk4(), wave, AutomaticStep{.wave_speed = c}, {{"c", 1.0}});

  // 3. Advance by half a period. vtk() and run_log() make observers like this one that write files.
  const Observer print_energy{.on_step =
                                  [](const StepRecord& record) {
                                    if (!record.monitors.empty())
                                      std::cout << "t = " << record.time << ": " << record.monitors[0]
                                                << '\n';
                                  },
                              .monitors = {{"energy", (pow(norm(p), 2) + pow(norm(u), 2)) / 2}},
                              .monitor_every = 25};
  stepper.advance(state, /*until=*/1 / std::sqrt(2.0), {print_energy});

  // The mode has changed its sign.
  const double error = state.evaluate(norm(p + mode)).value();
  std::cout << "error " << error << '\n';
  return error < 1e-5 ? 0 : 1;
}
