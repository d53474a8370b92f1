// Full-waveform inversion: finds a hidden inclusion from the sound that has passed through it. NLopt's L-BFGS
// adjusts the speed in each element until the simulated receivers match the observed ones. An argument limits
// the evaluations.
#include <cmath>
#include <iostream>
#include <numbers>

#include <nlopt.hpp>

#include <opflow/opflow.hpp>

using namespace opflow;

namespace {

Point on_ring(double turns) {
  return {0.9 * std::cos(2 * std::numbers::pi * turns), 0.9 * std::sin(2 * std::numbers::pi * turns)};
}

/// The misfit over its first value, and its gradient, as NLopt wants them.
struct Misfit {
  static double of(const std::vector<double>& speeds, std::vector<double>& slopes, void* self) {
    auto& [gradient, first] = *static_cast<Misfit*>(self);
    const Field c = gradient.discretization().field(speeds, Domain::element());
    const double misfit = gradient.forward({{"c", c}}).objective;
    if (first == 0) first = misfit;
    if (!slopes.empty()) slopes = gradient.backward({.objective = 1 / first}).at("c").values();
    return misfit / first;
  }

  Gradient gradient;
  double first = 0;
};

}  // namespace

int main(int argc, char** argv) {
  const int iterations = argc > 1 ? std::stoi(argv[1]) : 40;
  const Discretization dg(
      box_mesh({.cells = {20, 20}, .lower = {-1, -1}, .upper = {1, 1}, .element = "quadrilateral"}),
      /*order=*/2);

  // 1. Five sources on a ring fire one after another, and 32 receivers listen.
  const Model model("acoustics", 2, {{"speed", input("c")}});
  Expr shots = 0;
  for (int shot = 0; shot < 5; ++shot) {
    const Point at = on_ring(0.4 * shot + 0.01);
    shots += point_source(ricker(t() - 0.4 * shot, 1.5), stack({at[0], at[1]}));
  }
  const Operator rates = right_hand_side(model.law({{"default", "absorbing"}}, {.rhs = {{"p", shots}}}));
  Observations ring{.record = model["p"], .stations = {}, .times = {}};
  for (int i = 0; i < 32; ++i) ring.stations.points.push_back(on_ring(i / 32.0));
  for (int i = 1; i <= 90; ++i) ring.times.push_back(0.05 * i);

  // 2. The observations come from the true speeds.
  const Expr inclusion = exp(-pow(length(stack({x() - 0.2, y() + 0.1})) / 0.35, 4));
  const Field truth = dg.evaluate(element_mean(1 + 0.15 * inclusion));
  const ForwardProblem problem{.dg = dg,
                               .initial = {{"p", 0.0}, {"u", stack({0.0, 0.0})}},
                               .rates = rates,
                               .solver = TimeLoop{.step_size = 0.015, .until = 4.5},
                               .arguments = {{"c", truth}}};
  ring.observed = gradient(problem, {.receivers = {ring}}, {"c"}).forward().recorded[0];

  // 3. Start from a uniform medium. Each evaluation reuses the kernels of the first.
  Misfit misfit{gradient(problem, {.receivers = {ring}}, {"c"})};
  std::vector<double> speeds(dg.mesh().element_count(), 1.0);
  nlopt::opt optimiser(nlopt::LD_LBFGS, speeds.size());
  optimiser.set_min_objective(Misfit::of, &misfit);
  optimiser.set_lower_bounds(0.8);
  optimiser.set_upper_bounds(1.3);
  optimiser.set_maxeval(iterations);
  double left = 1;
  optimiser.optimize(speeds, left);

  // 4. The frames at the times 0 and 1 have the true speeds and the recovered ones.
  const Fields both{{"truth", truth}, {"found", dg.field(speeds, Domain::element())}};
  const auto earlier = VtkOptions::Earlier::Replace, later = VtkOptions::Earlier::Continue;
  write_vtk("out/waveform_inversion", State(dg, {{"c", input("truth")}}, both, 0), {.earlier = earlier});
  write_vtk("out/waveform_inversion", State(dg, {{"c", input("found")}}, both, 1), {.earlier = later});

  const double error =
      dg.evaluate(norm(input("found") - input("truth")) / norm(1 - input("truth")), both).value();
  std::cout << "the misfit has fallen to " << left << " of the first, and the speeds' error to " << error
            << '\n';
  return left < 0.1 && error < 0.6 ? 0 : 1;
}
