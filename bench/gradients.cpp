// Times an objective with its gradient beside a plain run, and prints one JSON object. OPFLOW_DEVICE chooses
// the device.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include <fmt/core.h>

#include <opflow/opflow.hpp>

namespace {

using namespace opflow;

constexpr const char* kUsage =
    "usage: gradients acoustics|euler simplex|quadrilateral|hexahedron DIMENSION CELLS ORDER STEPS [STATES]\n"
    "       acoustics is by a field of speeds, and euler by its initial state; STATES limits the memory";

struct Task {
  ForwardProblem problem;
  Objective objective;
  std::vector<std::string> of;
};

Expr wave(int dimension) { return sin(2 * pi() * (dimension == 2 ? x() + y() : x() + y() + z())); }

Task acoustics(const Discretization& dg, const TimeLoop& loop) {
  const int dimension = dg.mesh().dimension();
  const Model model("acoustics", dimension, {{"speed", input("c")}});
  const Expr rest = stack(std::vector<Expr>(dimension, 0.0));
  return {{dg,
           {{"p", wave(dimension)}, {"u", rest}},
           right_hand_side(model.law()),
           loop,
           {{"c", dg.interpolate(1 + 0.2 * cos(2 * pi() * x()))}}},
          {.at_end = integral(pow(model["p"], 2))},
          {"c"}};
}

/// The law of cases/euler3d.toml.
Task euler(const Discretization& dg, const TimeLoop& loop) {
  const int dimension = dg.mesh().dimension();
  const Expr rho = input("rho"), momentum = input("momentum", Shape{dimension}), energy = input("energy");
  const Expr u = momentum / rho, p = 0.4 * (energy - dot(momentum, u) / 2);
  const ConservationLaw law{.fields = {rho, momentum, energy},
                            .flux = {{"rho", momentum},
                                     {"momentum", outer(momentum, u) + p * identity(dimension)},
                                     {"energy", (energy + p) * u}},
                            .wave_speed = abs(dot(u, normal())) + sqrt(1.4 * p / rho),
                            .shock_capturing = ShockCapturing::Never};
  const std::vector<Expr> flow{0.3, 0.2, 0.1};
  const Expr u0 = stack({flow.begin(), flow.begin() + dimension}), rho0 = 1 + 0.2 * wave(dimension);
  return {{dg,
           {{"rho", rho0}, {"momentum", rho0 * u0}, {"energy", 2.5 + rho0 * dot(u0, u0) / 2}},
           right_hand_side(law),
           loop},
          {.at_end = integral(rho * p)},
          {"initial.rho", "initial.momentum", "initial.energy"}};
}

/// Of a central difference along the gradient by the first control.
double relative_error(Gradient& objective, const std::string& control, const Field& gradient) {
  const Discretization& dg = objective.discretization();
  const Expr g = input("g"), direction = g / maximum(abs(g));
  const Fields given{{"g", gradient}, {"value", objective.controls().at(control)}};
  const auto at = [&](double h) {
    return objective.forward({{control, dg.evaluate(input("value") + h * direction, given)}}).objective;
  };
  constexpr double kStep = 1e-6;
  return std::abs((at(kStep) - at(-kStep)) / (2 * kStep) / dg.evaluate(sum(g * direction), given).value() -
                  1);
}

void measure(const std::vector<std::string>& words) {
  if (words.size() < 6 || words.size() > 7 || (words[0] != "acoustics" && words[0] != "euler"))
    throw InputError(kUsage);
  const int dimension = std::stoi(words[2]), cells = std::stoi(words[3]), order = std::stoi(words[4]);
  const std::int64_t steps = std::stoll(words[5]);
  const Discretization dg(
      box_mesh({.cells = std::vector(dimension, cells), .periodic = {true}, .element = words[1]}), order);
  const double dt = 0.1 / cells / order / order;
  const auto [problem, objective, of] =
      (words[0] == "euler" ? euler : acoustics)(dg, {lsrk4(), dt, Steps{steps}});

  const State start(dg, problem.initial, problem.arguments);
  std::int64_t dofs = 0;
  for (const auto& [name, shape] : start.fields()) dofs += dg.total_node_count() * shape.size();
  GradientOptions options;
  // A hundredth more allows for the padding of arrays.
  if (words.size() == 7) options.memory = std::stoll(words[6]) * dofs * 8 * 101 / 100;
  Stepper stepper(lsrk4(), problem.rates, dt, problem.arguments);
  Gradient both = gradient(problem, objective, of, options);

  // The first round builds the kernels and allocates. A long run hides both, and needs no other.
  const int rounds = steps > 1000 ? 1 : 4;
  double plain = std::numeric_limits<double>::infinity(), forward = plain, backward = plain;
  Fields found;
  for (int round = 0; round < rounds; ++round) {
    State state = start;
    plain = std::min(plain, stepper.advance(state, Steps{steps}).seconds);
    forward = std::min(forward, both.forward().report.seconds);
    found = both.backward();
    backward = std::min(backward, both.report().seconds);
  }
  const BackwardReport report = both.report();
  fmt::print(
      R"({{"dofs": {}, "steps": {}, "plain_seconds": {}, "forward_seconds": {}, "backward_seconds": {}, )"
      R"("repeated_steps": {}, "saved_states": {}, "error": {}}})"
      "\n",
      dofs, steps, plain, forward, backward, report.repeated_steps, report.saved_bytes / (8 * dofs),
      relative_error(both, of.front(), found.at(of.front())));
}

}  // namespace

int main(int argc, char** argv) try {
  measure({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
