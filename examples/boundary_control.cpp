// Boundary control of a nonlinear flow: finds how to drive the inlet of a channel so that, at the end, a
// velocity that obeys the viscous Burgers equation has a wanted profile.
#include <cmath>
#include <iostream>

#include <nlopt.hpp>

#include <opflow/opflow.hpp>

using namespace opflow;

namespace {

constexpr int kKnots = 17;
constexpr double kEnd = 1, kStep = 1.0 / 200;

double cost(const std::vector<double>& knots, std::vector<double>& slopes, void* data) {
  Gradient& gradient = *static_cast<Gradient*>(data);
  const Field inflow = gradient.discretization().field(knots, Type(Domain::scalar(), Shape{kKnots}));
  const auto [objective, by] = gradient({{"inflow", inflow}});
  if (!slopes.empty()) slopes = by.at("inflow").values();
  return objective;
}

}  // namespace

int main() {
  const Discretization dg(box_mesh({.cells = {16}}), /*order=*/3);

  // 1. The control is the inflow at some times, between which it is linear.
  const Expr u = input("u"), knots = input("inflow", Shape{kKnots});
  Expr inflow = 0, roughness = 0;
  for (int k = 0; k < kKnots; ++k) inflow += knots[k] * max(0, 1 - abs(t() / kEnd * (kKnots - 1) - k));
  for (int k = 1; k < kKnots; ++k) roughness += pow(knots[k] - knots[k - 1], 2);
  const ConservationLaw law{.fields = {u},
                            .flux = {{"u", stack({u * u / 2})}},
                            .wave_speed = abs(u),
                            .boundaries = {{"xmin", {{"u", inflow}}}, {"xmax", {{"u", 1.0}}}},
                            .viscous_flux = {{"u", 0.004 * grad(u)}},
                            .shock_capturing = ShockCapturing::Never};

  // 2. The cost is the distance from a profile with a hump and a dip, and a little for a rough inflow.
  const Expr target = 1 + 0.3 * exp(-pow((x() - 0.6) / 0.15, 2)) - 0.2 * exp(-pow((x() - 0.25) / 0.1, 2));
  std::vector<double> values(kKnots, 1.0);
  const ForwardProblem problem{
      .dg = dg,
      .initial = {{"u", 1.0}},
      .rates = right_hand_side(law),
      .solver = TimeLoop{.step_size = kStep, .until = kEnd},
      .arguments = {{"inflow", dg.field(values, Type(Domain::scalar(), Shape{kKnots}))}}};
  Gradient objective =
      gradient(problem, {.at_end = 100 * integral(pow(u - target, 2)) + 1e-3 * roughness}, {"inflow"});
  const State uncontrolled = objective.forward().state;

  // 3. NLopt's L-BFGS, within bounds that keep the flow going forward and the step stable.
  nlopt::opt optimiser(nlopt::LD_LBFGS, kKnots);
  optimiser.set_min_objective(cost, &objective);
  optimiser.set_lower_bounds(0.4);
  optimiser.set_upper_bounds(1.8);
  optimiser.set_maxeval(15);
  double least = 0;
  optimiser.optimize(values, least);

  // 4. Run the best inflow once more, with frames.
  const Fields best{{"inflow", dg.field(values, Type(Domain::scalar(), Shape{kKnots}))}};
  State state(dg, problem.initial);
  Stepper(lsrk4(), problem.rates, kStep, best)
      .advance(state, kEnd,
               {vtk("out/boundary_control", 0.25,
                    {.derived = {{"target", target}}, .earlier = VtkOptions::Earlier::Replace})});

  const double before = uncontrolled.evaluate(norm(u - target)).value(),
               after = state.evaluate(norm(u - target)).value();
  std::cout << "the distance from the target has fallen from " << before << " to " << after << '\n';
  return after < before / 10 ? 0 : 1;
}
