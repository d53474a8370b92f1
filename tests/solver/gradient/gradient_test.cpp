#include <opflow/solver/gradient/gradient.hpp>

#include <opflow/core/base/logging.hpp>
#include <opflow/core/expr/derivatives.hpp>
#include <opflow/models/model.hpp>
#include <opflow/solver/laws/sponge.hpp>
#include <opflow/solver/tape/checkpoint_stack.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

const Expr u = input("u"), a = input("a"), b = input("b"), c = input("c"), nu = input("nu");

Discretization line(int cells = 4, int order = 2, const DiscretizationOptions& options = on_host()) {
  return {box_mesh({.cells = {cells}}), order, options};
}

Operator diffusion(const Expr& coefficient, const Expr& source = 0, const Expr& at_ends = 0) {
  return right_hand_side({.fields = {u},
                          .rhs = {{"u", source}},
                          .boundaries = {{"default", {{"u", at_ends}}}},
                          .viscous_flux = {{"u", coefficient * grad(u)}},
                          .viscous_scheme = ViscousScheme::InteriorPenalty});
}

/// Nonlinear, with a coefficient from data. `a` is in a boundary state and a point source that follow the
/// time, and `b` in the initial values.
ForwardProblem flow(const Discretization& dg, const TimeLoop& loop) {
  const ConservationLaw law{
      .fields = {u, input("v")},
      .flux = {{"u", stack({u * u / 2})}, {"v", stack({u * input("v")})}},
      .rhs = {{"u", -c * u * input("v") + point_source(a * t(), stack({0.3}))}, {"v", sin(u)}},
      .wave_speed = 2,
      .boundaries = {{"default", {{"u", 1 + a * sin(3 * t())}, {"v", 1.0}}}},
      .shock_capturing = ShockCapturing::Never};
  return {dg,
          {{"u", 1 + b * x() * (1 - x())}, {"v", cos(x())}},
          right_hand_side(law),
          loop,
          {{"a", 0.7}, {"b", 0.9}, {"c", dg.interpolate(1 + x())}}};
}

const std::vector<std::string> kAllControls{"a", "b", "c", "initial.v"};

Objective all_terms() {
  return {.at_end = integral(x() * u * u) + a * a * probe(input("v"), stack({0.6})),
          .running = t() * pow(probe(u, stack({0.7})), 2),
          .receivers = {{stack({u * u, c * input("v")}),
                         {{Point{0.2}, Point{0.5}}},
                         {0.013, 0.05},
                         {1, 2, 3, 1, 0, 1, 2, 0}}}};
}

void check_second_order(Gradient& objective) {
  for (const TaylorTest& test : objective.check(objective().gradient)) {
    CAPTURE(test.control, test.slope, test.remainders);
    CHECK(test.slope != 0);
    CHECK((test.passed && !test.is_at_kink));
    CHECK(test.order.value_or(0) == Approx(2).margin(0.15));
  }
}

/// By whole runs, which share nothing with the tape.
double central_difference(Gradient& objective, const std::string& parameter, double h = 1e-5) {
  const double value = objective.controls().at(parameter).value();
  const double below = objective.forward({{parameter, value - h}}).objective;
  const double above = objective.forward({{parameter, value + h}}).objective;
  objective.forward({{parameter, value}});
  return (above - below) / (2 * h);
}

std::string warnings_of(const std::function<void()>& action) {
  WarningInbox inbox;
  inbox.take();
  action();
  std::string all;
  for (const Warning& warning : inbox.take()) all += warning.message;
  return all;
}

}  // namespace

TEST_CASE("Taylor remainders fall at second order for each stepper") {
  const Operator filter{{"u", exponential_filter(u, 0, 4, 0.1 * a)}, {"v", tanh(input("v"))}};
  const Operator stiff = diffusion(0.05 * a * c, 0, a * t());
  const std::vector<std::pair<Method, StepSize>> schemes{
      {lsrk4(), 0.011},
      {lsrk4(), AutomaticStep{}},
      {lsrk4().after_stage(filter), 0.011},
      {rk4(), 0.011},
      {ssprk3().after_stage(filter), 0.011},
      {ssprk104(), 0.03},
      {runge_kutta({.a = {{1}}, .b = {0.5, 0.5}}), 0.011},
      {bs32().after_stage(filter), AdaptiveStep{0.05}},
      {dopri5(), AdaptiveStep{1e-4}},
      {adams_bashforth(1), 0.007},
      {adams_bashforth(3).after_stage(filter), 0.0045},
      {adams_bashforth(4), AutomaticStep{}},
      {adams_bashforth(3, Multirate{{"u"}, 2}), 0.0045},
      {ark3(stiff), 0.02},
      {ark3(stiff).after_stage(filter), AdaptiveStep{0.05}},
      {esdirk3().after_stage(filter), 0.03},
      {esdirk3(), AdaptiveStep{1e-3}}};
  for (std::size_t i = 0; i < schemes.size(); ++i) {
    const auto& [method, step] = schemes[i];
    CAPTURE(i, method.name());
    // Runs that choose their steps take more, and each control repeats one five times.
    const bool is_slow = !std::holds_alternative<double>(step);
    Gradient objective = gradient(flow(line(), {method, step, 0.06}), all_terms(),
                                  is_slow ? std::vector<std::string>{"a"} : kAllControls);
    check_second_order(objective);
    if (is_slow) continue;
    const double found = objective.backward().at("a").value();
    CHECK(found == Approx(central_difference(objective, "a", 1e-4)).epsilon(1e-6));
  }
}

TEST_CASE("the gradient of exponential decay is its closed form") {
  // With u = b x exp(-a t), the objective is b² (exp(-2a) + (1 - exp(-2a)) / 2a) / 3.
  const double rate = 0.8, size = 1.5, left = std::exp(-2 * rate), factor = left + (1 - left) / (2 * rate);
  const Discretization dg = line();
  Gradient objective = gradient(
      {dg, {{"u", b * x()}}, {{"u", -a * u}}, TimeLoop{rk4(), 0.02, 1.0}, {{"a", rate}, {"b", size}}},
      {.at_end = pow(norm(u), 2), .running = pow(norm(u), 2)}, {"a", "b", "initial.u"});
  const auto [value, by] = objective();
  CHECK(value == Approx(size * size * factor / 3).epsilon(1e-8));
  CHECK(by.at("b").value() == Approx(2 * size * factor / 3).epsilon(1e-8));
  CHECK(by.at("a").value() ==
        Approx(size * size / 3 * (-2 * left + left / rate - (1 - left) / (2 * rate * rate))).epsilon(1e-8));
  CHECK(distance(per_volume(dg, by.at("initial.u")).values(),
                 dg.interpolate(2 * size * factor * x()).values()) < 1e-8);
}

TEST_CASE("steps suit the gradient and the running term, also where the solution is at rest") {
  const Discretization dg = line(4, 4);
  const double kPi = std::acos(-1.0);
  const Expr mode = sin(pi() * x()), centre = probe(u, stack({0.5})), pulse = gaussian_pulse(t(), 100, 0.5);
  const auto at_zero = [&](const Expr& initial, const Operator& rates, const TimeLoop& loop,
                           const Objective& objective) {
    return gradient({dg, {{"u", initial}}, rates, loop, {{"a", 0.0}}}, objective, {"a"})()
        .gradient.at("a")
        .value();
  };
  CHECK(at_zero(a * mode, diffusion(0.1), {bs32(), AdaptiveStep{1e-6}, 0.5}, {centre}) ==
        Approx(std::exp(-0.05 * kPi * kPi)).epsilon(1e-4));
  CHECK(at_zero(0, {{"u", a * sin(60 * t()) - u}}, {esdirk3(), AutomaticStep{}, 1.0}, {centre}) ==
        Approx((std::sin(60.0) - 60 * std::cos(60.0) + 60 * std::exp(-1.0)) / 3601).epsilon(2e-3));
  const double area = 1 / (100 * std::sqrt(kPi));
  CHECK(at_zero(0, {{"u", a * pulse}}, {.until = 1.0}, {centre}) == Approx(area).epsilon(1e-4));

  const ForwardProblem pendulum{line(1, 1),
                                {{"u", a}, {"v", 0.0}},
                                {{"u", input("v")}, {"v", -sin(u)}},
                                TimeLoop{.until = 100.0},
                                {{"a", 0.0}}};
  CHECK(gradient(pendulum, {centre}, {"a"})().gradient.at("a").value() ==
        Approx(std::cos(100.0)).epsilon(1e-3));

  const Operator rising{{"u", 1}};
  CHECK(at_zero(a, rising, {.until = 10.0}, {.running = sin(centre)}) ==
        Approx(std::sin(10.0)).epsilon(1e-5));
  CHECK(at_zero(a, rising, {.until = 1.0}, {.running = cos(300 * t()) * centre}) ==
        Approx(std::sin(300.0) / 300).epsilon(1e-3));
  CHECK(at_zero(a, rising, {.until = 1.0}, {.running = pulse * centre}) == Approx(area).epsilon(5e-4));
  CHECK_THAT(warnings_of([&] { at_zero(a, rising, {.until = 1.0}, {.running = cos(200 * centre)}); }),
             says("too fast for the steps"));
}

TEST_CASE("the gradient of a steady state is its closed form") {
  // -nu u'' = c with u = 0 at the ends has the total c / 12 nu, and the adjoint x (1 - x) / 2 nu.
  using Solver = SolverOptions::Solver;
  for (const Solver solver : {Solver::Automatic, Solver::Cg, Solver::Gmres}) {
    const Discretization dg = line();
    Gradient objective = gradient({dg,
                                   {{"u", 0.0}},
                                   diffusion(nu, c),
                                   SolverOptions{solver},
                                   {{"nu", 0.5}, {"c", dg.interpolate(3.0)}}},
                                  {.at_end = integral(u)}, {"nu", "c"});
    const auto [value, by] = objective();
    CHECK(value == Approx(0.5).epsilon(1e-8));
    CHECK(by.at("nu").value() == Approx(-1).epsilon(1e-8));
    CHECK(distance(per_volume(dg, by.at("c")).values(), dg.interpolate(x() * (1 - x())).values()) < 1e-8);
  }
}

TEST_CASE("Taylor remainders fall at second order through Newton's method, with each preconditioner") {
  using Kind = SolverOptions::Preconditioner;
  const Discretization dg(rough_box(2, 2), 2, on_host());
  const Operator rates = diffusion(nu * (1 + u * u), c - grad(u)[0] - 0.1 * integral(u), a * x());
  for (const Kind kind : {Kind::Automatic, Kind::BlockIlu, Kind::Multigrid}) {
    CAPTURE(kind);
    Gradient objective = gradient(
        {dg,
         {{"u", 0.0}},
         rates,
         SolverOptions{.preconditioner = kind},
         {{"nu", 0.5}, {"a", 0.4}, {"c", dg.evaluate(element_mean(1 + y()))}}},
        {.at_end = integral(u * u), .receivers = {{u, {{Point{0.4, 0.3}}}, {0}, {1.0}}}},
        kind == Kind::Automatic ? std::vector<std::string>{"nu", "a", "c"} : std::vector<std::string>{"nu"});
    check_second_order(objective);
  }
}

TEST_CASE("a steady state with a free level takes the gradient of its mean from the initial values") {
  const Operator rates = right_hand_side({.fields = {u},
                                          .rhs = {{"u", 1 - 2 * x()}},
                                          .boundaries = {{"default", {}}},
                                          .viscous_flux = {{"u", nu * grad(u)}},
                                          .boundary_viscous_flux = {{"default", {{"u", 0.0}}}}});
  // The solution is nu² + (x³ / 3 - x² / 2 + 1 / 12) / nu, whose second term has no mean.
  const double shape = 0.001 / 3 - 0.01 / 2 + 1.0 / 12;
  const Discretization cubic = line(3, 3);
  const auto [value, by] =
      gradient({cubic, {{"u", 2 * nu * nu * x()}}, rates, SolverOptions{}, {{"nu", 0.5}}},
               {probe(u, stack({0.1}))}, {"nu"})();
  CHECK(value == Approx(0.25 + shape / 0.5).epsilon(1e-7));
  CHECK(by.at("nu").value() == Approx(1 - shape / 0.25).epsilon(1e-7));

  // An exchange conserves only the sum, and leaves u = 2 / (1 + a). Steps in time give its gradient.
  const Expr v = input("v");
  ForwardProblem exchange{
      line(), {{"u", 1.0}, {"v", 1.0}}, {{"u", v - a * u}, {"v", a * u - v}}, SolverOptions{}, {{"a", 2.0}}};
  CHECK_THROWS_WITH(gradient(exchange, {integral(u)}, {"a"})(), says("esdirk3"));
  exchange.solver = TimeLoop{esdirk3(), 2.0, 20.0};
  CHECK(gradient(exchange, {integral(u)}, {"a"})().gradient.at("a").value() ==
        Approx(-2.0 / 9).epsilon(1e-6));
}

TEST_CASE("the memory changes no bit of the gradient, and bounds the saved states") {
  for (const auto& [method, step] : std::vector<std::pair<Method, StepSize>>{
           {lsrk4(), 0.004}, {adams_bashforth(3), 0.002}, {bs32(), AdaptiveStep{1e-3}}, {esdirk3(), 0.01}}) {
    CAPTURE(method.name());
    const Discretization dg = line(16, 1);
    const ForwardProblem problem = flow(dg, {method, step, 0.06});
    Gradient ample = gradient(problem, all_terms(), kAllControls);
    const Fields expected = ample().gradient;
    CHECK(ample.report().repeated_steps == 0);
    const std::int64_t state = 2 * 8 * dg.node_count();
    for (const std::int64_t memory : {4 * state, 14 * state}) {
      Gradient tight = gradient(problem, all_terms(), kAllControls, {.memory = memory});
      tight.forward();
      for (int sweep = 0; sweep < 2; ++sweep)
        for (const auto& [control, found] : tight.backward())
          CHECK(found.values() == expected.at(control).values());
      CHECK(tight.report().repeated_steps > 0);
      CHECK(tight.report().saved_bytes <= memory);
    }
  }
}

TEST_CASE("checkpoints repeat about as few steps as the binomial bound allows") {
  // With s checkpoints, and r such that n <= C(s + r, r), the least is r n - C(s + r, r - 1) steps.
  const std::function<std::int64_t(std::int64_t, std::int64_t)> cost = [&](std::int64_t n, std::int64_t s) {
    if (n == 1) return std::int64_t{0};
    const std::int64_t m = binomial_advance(n, s);
    return m + cost(n - m, s - 1) + cost(m, s);
  };
  CHECK(cost(10, 3) == 2 * 10 - 5);
  CHECK(cost(10'000, 30) == 4 * 10'000 - 5984);

  // The first sweep does not know its length. Each step is then taken once more, for its stages.
  const Discretization dg = line(16, 1);
  Gradient objective = gradient(
      {dg, {{"u", 1.0}}, {{"u", -a * u}}, TimeLoop{adams_bashforth(1), 1e-3, Steps{400}}, {{"a", 1.0}}},
      {.at_end = integral(u)}, {"a"}, {.memory = 6 * 8 * dg.node_count()});
  CHECK(objective().gradient.at("a").value() == Approx(-0.4 * std::pow(0.999, 399)).epsilon(1e-12));
  CHECK(objective.report().repeated_steps <= 1.1 * static_cast<double>(cost(401, 7)));
  CHECK(dg.statistics().peak_device_bytes < 40 * 8 * dg.node_count());
}

TEST_CASE("after its controls change, a gradient is that of a new problem") {
  const Discretization dg = line();
  ForwardProblem problem = flow(dg, {bs32(), AutomaticStep{}, 0.06});
  Gradient reused = gradient(problem, all_terms(), kAllControls);
  reused();
  const Field speed = dg.interpolate(2 - x()), start = dg.interpolate(x() * x());
  const auto [value, by] = reused({{"a", -0.3}, {"b", 2.0}, {"c", speed}, {"initial.v", start}});
  CHECK(reused.controls().at("initial.v").values() == start.values());

  problem.arguments = {{"a", -0.3}, {"b", 2.0}, {"c", speed}};
  problem.initial[1].second = x() * x();
  const auto [fresh_value, fresh] = gradient(problem, all_terms(), kAllControls)();
  CHECK(value == Approx(fresh_value).epsilon(1e-13));
  for (const auto& [control, found] : by) CHECK(distance(found.values(), fresh.at(control).values()) < 1e-12);

  // A field in the place of a number has a gradient whose sum is the number's.
  const Field as_field = reused({{"b", dg.interpolate(2.0)}}).gradient.at("b");
  CHECK(dg.evaluate(sum(b), {{"b", as_field}}).value() == Approx(by.at("b").value()).epsilon(1e-12));
}

TEST_CASE("so it is through solves, whose preconditioners were made for the old controls") {
  const Discretization dg = line(6);
  const SolverOptions settings{.preconditioner = SolverOptions::Preconditioner::BlockJacobi};
  using Solver = decltype(ForwardProblem::solver);
  for (const Solver& solver : {Solver(settings), Solver(TimeLoop{esdirk3(settings), 0.1, 0.2})}) {
    const auto at = [&](double value) {
      return gradient({dg, {{"u", 0.0}}, diffusion(nu, 5 - u * u), solver, {{"nu", value}}}, {integral(u)},
                      {"nu"});
    };
    Gradient reused = at(1);
    reused();
    CHECK(reused({{"nu", 0.1}}).gradient.at("nu").value() ==
          Approx(at(0.1)().gradient.at("nu").value()).epsilon(1e-7));
  }
}

TEST_CASE("a caller's cotangents give the gradient of the results that they weigh") {
  const Discretization dg = line();
  const ForwardProblem problem = flow(dg, {lsrk4(), 0.011, 0.06});
  Objective recording{.receivers = all_terms().receivers};
  const std::vector<double> observed = std::exchange(recording.receivers[0].observed, {});
  Gradient results = gradient(problem, recording, kAllControls);
  const ForwardResults forward = results.forward();
  std::vector<double> misfits = forward.recorded[0];
  for (std::size_t i = 0; i < misfits.size(); ++i) misfits[i] -= observed[i];
  const Fields found =
      results.backward({.fields = {{"u", forward.state.evaluate(2 * u)}}, .recorded = {misfits}});

  const Fields expected =
      gradient(problem, {.at_end = sum(u * u), .receivers = all_terms().receivers}, kAllControls)().gradient;
  for (const auto& [control, by] : found) CHECK(distance(by.values(), expected.at(control).values()) < 1e-12);
  CHECK_THROWS_WITH(results.backward({.fields = {{"u", 1.0}}}), says("give it the field's type"));
  CHECK_THROWS_WITH(results.backward({.recorded = {{1.0}}}), says("do not match"));
}

TEST_CASE("a gradient follows the capturing of shocks as it ran") {
  const Model gas("euler", 1, {{"gamma", input("gamma")}});
  // The first forms its shock on the way, so that the run goes back. The second starts with one.
  const ConservationLaw burgers{.fields = {u}, .flux = {{"u", stack({u * u / 2})}}, .wave_speed = abs(u)};
  const std::vector<std::pair<ForwardProblem, Objective>> runs{
      {{Discretization(periodic_box(1, 12), 3, on_host()),
        {{"u", 1.5 + a * sin(2 * pi() * x() + 0.3)}},
        right_hand_side(burgers),
        TimeLoop{lsrk4(), automatic_step(burgers), 0.2},
        {{"a", 1.0}}},
       {.at_end = integral(x() * u * u)}},
      {{line(8, 2),
        gas.state({{"rho", where(x() < 0.45, a, 0.125) + 0.01 * x()},
                   {"u", stack({0.2 + 0.1 * x()})},
                   {"p", where(x() < 0.45, 1, 0.01)}}),
        right_hand_side(gas.law({{"default", "wall"}})),
        TimeLoop{lsrk4(), 0.003, 0.03},
        {{"a", 1.0}, {"gamma", 1.4}}},
       {.at_end = integral(x() * pow(gas["rho"], 2))}}};
  for (const auto& [problem, terms] : runs) {
    Gradient objective = gradient(problem, terms, {"a"});
    RunReport report;
    CHECK_THAT(warnings_of([&] { report = objective.forward().report; }), says("sensor's scales"));
    CHECK(report.capturing_steps > 0);
    CHECK((report.capturing_from > 0) == (problem.initial.size() == 1));
    const Fields by = objective.backward();
    const TaylorTest test = objective.check(by).front();
    CAPTURE(test.remainders);
    CHECK((test.passed && !test.is_at_kink));
    const std::int64_t memory = 5 * 8 * 3 * problem.dg.node_count();
    CHECK(gradient(problem, terms, {"a"}, {.memory = memory})().gradient.at("a").value() ==
          by.at("a").value());
  }
}

TEST_CASE("a sponge's running mean follows the control of its field") {
  const ConservationLaw law =
      Model("burgers", 1).law({{"xmin", "", {{"u", 1.0}}}, {"xmax", "transmissive", {{"sponge", 0.5}}}});
  const Discretization dg = line();
  const NamedExprs initial = with_running_means(law, {{"u", 1 + a * x()}});
  REQUIRE(initial.size() == 2);
  const Fields by = gradient({dg, initial, right_hand_side(law), TimeLoop{lsrk4(), 0.01, 0.1}, {{"a", 0.01}}},
                             {integral(u * u)}, {"a", "initial.u"})()
                        .gradient;
  CHECK(dg.evaluate(sum(c * x()), {{"c", by.at("initial.u")}}).value() ==
        Approx(by.at("a").value()).epsilon(1e-12));
}

TEST_CASE("complex fields and symmetric tensors have gradients") {
  const Discretization dg(rough_box(2, 2), 1, on_host());
  const Expr psi = input("psi", DType::Complex128);
  Gradient wave =
      gradient({dg,
                {{"psi", complex(x(), y())}},
                {{"psi", complex(0, a) * abs(psi) * psi - c * grad(psi)[0]}},
                TimeLoop{rk4(), 0.01, Steps{3}},
                {{"a", 2.0}, {"c", dg.interpolate(complex(0.1, x() / 9))}}},
               {.receivers = {{psi, {{Point{0.3, 0.6}}}, {0.025}, {1, -1}}}}, {"a", "c", "initial.psi"});
  check_second_order(wave);

  const Model solid("elasticity", 2, {{"vp", c}, {"vs", a}, {"density", 1.0}});
  Gradient elastic =
      gradient({dg,
                solid.state({{"v", stack({x() * y(), sin(x())})}, {"stress", x() * identity(2)}}),
                right_hand_side(solid.law({{"default", "free_surface"}})),
                TimeLoop{lsrk4(), 0.01, Steps{3}},
                {{"a", 1.0}, {"c", dg.evaluate(element_mean(2 + x()))}}},
               {.at_end = pow(norm(solid["stress"]), 2)}, {"a", "c", "initial.stress"});
  check_second_order(elastic);
}

TEST_CASE("a gradient on OpenCL is the host's, and a second one builds no kernel") {
  if (!has_opencl()) return;
  const Model sound("acoustics", 2, {{"speed", c}});
  const Operator rates = right_hand_side(
      sound.law({{"default", "absorbing"}}, {.rhs = {{"p", point_source(a * cos(t()), stack({0.3, 0.4}))}}}));
  const auto on = [&](const DiscretizationOptions& options) {
    const Discretization dg(rough_box(2, 3), 1, options);
    return gradient({dg,
                     {{"p", x() * y()}, {"u", stack({0.0, 0.0})}},
                     rates,
                     TimeLoop{lsrk4(), 0.005, Steps{12}},
                     {{"a", 1.0}, {"c", dg.interpolate(1 + x() / 2)}}},
                    {.receivers = {{sound["p"], {{Point{0.4, 0.4}}}, {0.02, 0.06}, {1, 2}}}}, {"a", "c"},
                    {.memory = 10'000});
  };
  Gradient device = on({});
  const Fields expected = on(on_host())().gradient;
  for (const auto& [control, found] : device().gradient)
    CHECK(distance(found.values(), expected.at(control).values()) < 1e-12 * magnitude(found.values()));
  const std::int64_t builds = device.discretization().statistics().kernel_builds;
  device({{"a", 2.0}});
  CHECK(device.discretization().statistics().kernel_builds == builds);
}

TEST_CASE("a host function takes part if it brings its adjoint, and is refused before the run if not") {
  const Expr cube =
      call({"cube", Type(Domain::volume(), Shape{}),
            [](std::span<const std::vector<double>> arguments, std::span<double> result) {
              std::ranges::transform(arguments[0], result.begin(), [](double v) { return v * v * v; });
            }},
           {u});
  const auto of = [](const Expr& loss) {
    return gradient({line(),
                     {{"u", b + x()}},
                     {{"u", -a * loss}},
                     TimeLoop{rk4(), 0.05, Steps{3}},
                     {{"a", 0.5}, {"b", 0.2}}},
                    {integral(u)}, {"a", "b"});
  };
  CHECK_THROWS_WITH(of(cube), says("cube"));
  const Expr known =
      with_derivatives(cube, {u}, {.adjoint = [](const Expr& w) { return std::vector{3 * u * u * w}; }});
  const Fields expected = of(u * u * u)().gradient;
  for (const auto& [control, by] : of(known)().gradient)
    CHECK(by.value() == Approx(expected.at(control).value()).epsilon(1e-13));
}

TEST_CASE("the Taylor test fails a gradient that is off by a thousandth") {
  const Discretization dg = line();
  Gradient objective = gradient(flow(dg, {lsrk4(), 0.011, 0.06}), all_terms(), {"a", "c"});
  Fields wrong = objective().gradient;
  for (auto& [control, by] : wrong) by = dg.evaluate(1.001 * input("g"), {{"g", by}});
  for (const TaylorTest& test : objective.check(wrong)) {
    CHECK(!test.passed);
    CHECK(test.order.value_or(0) == Approx(1).margin(0.15));
  }
}

TEST_CASE("a gradient is never silently zero, incomplete or infinite") {
  const Discretization dg = line();
  const Fields arguments{{"a", 0.5}, {"b", 0.0}};
  const auto of = [&](const Expr& rate, const std::string& control, const Expr& objective = integral(u)) {
    return gradient({dg, {{"u", 1.0}}, {{"u", rate}}, TimeLoop{rk4(), 0.1, Steps{2}}, arguments}, {objective},
                    {control});
  };
  CHECK_THROWS_WITH(of(-u, "a"), says("does not depend on 'a'"));
  CHECK_THROWS_WITH(of(-u, "u"), says("write 'initial.u'"));
  CHECK_THROWS_WITH(of(-u, "initial.w"), says("initial.u"));
  CHECK_THROWS_WITH(of(where(x() < a, 1, 0), "a"), says("only through comparisons"));
  CHECK_THROWS_WITH(of(-a * u, "a", u), says("one real number"));
  CHECK_THROWS_WITH(of(-a * u, "a").backward(), says("call forward() first"));
  CHECK_THROWS_WITH(of(1e200 * sin(1e200 * b), "b")(), says("NaN or an infinity"));
  CHECK_THAT(warnings_of([&] { of(where(x() < a, a, 0), "a"); }), says("moves the switch"));
  CHECK_THAT(warnings_of([&] { of(a * b, "a")(); }), says("exactly zero"));
  CHECK_THAT(warnings_of([&] { of(where(t() < a, a, 0), "a"); }), says("moves the switch"));
  // As models tell a solid from a fluid.
  for (const Expr& material : {a * where(x() < 0.5, 0, 2), a + x()})
    CHECK(warnings_of([&] { of(where(material > 0, -a * u, 0), "a")(); }).empty());

  const ForwardProblem steady{dg, {{"u", a}}, diffusion(1, 1), SolverOptions{}, arguments};
  CHECK_THAT(warnings_of([&] { gradient(steady, {integral(u)}, {"a"})(); }), says("exactly zero"));
  CHECK_THROWS_WITH(gradient(steady, {integral(u)}, {"initial.u"}), says("no gradient by"));

  const ForwardProblem brief = flow(dg, {lsrk4(), 0.011, 0.03});
  CHECK_THROWS_WITH(gradient(brief, all_terms(), {"a"})(), says("an observation at t = 0.05"));
  CHECK_THROWS_WITH(gradient(brief, all_terms(), {"a"}, {.memory = 10}), says("one state takes"));
}
