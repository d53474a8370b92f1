// Explicit Runge-Kutta methods, whose whole step is one program.
#include <algorithm>
#include <array>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/butcher_table.hpp>

namespace opflow {
namespace {

constexpr const char* kFirstRate = "(first rate)";

class RungeKutta : public Integrator {
 public:
  RungeKutta(TapedRoutine step, int stages, bool adaptive)
      : step_(std::move(step)), stages_(stages), adaptive_(adaptive) {}

  void build(const State& /*state*/) override { step_.build(); }
  const Routine& main_routine() const override { return step_.routine(); }

  Trial attempt(const State& state, const Fields& arguments, double dt, RunReport& report) override {
    Trial trial{.history = StateAccess::history(state), .dt = dt};
    Fields given = PackedEquation::given(arguments, StateAccess::packed(state), state.time(), dt);
    if (adaptive_) given.emplace(kFirstRate, trial.history.at(PackedEquation::kRate));
    const Future next = step_(std::move(given), trial.invocations);
    report.rhs_evaluations += stages_;
    trial.packed = next["state"];
    trial.finite = next["finite"];
    if (adaptive_) {
      trial.error = next["error"];
      trial.history.at(PackedEquation::kRate) = next["rate"];
    }
    return trial;
  }

 private:
  TapedRoutine step_;
  int stages_;
  bool adaptive_;
};

/// dt times the weighted sum of `rates`; `weights` may have fewer or more entries.
Expr increment(const std::vector<double>& weights, const std::vector<Expr>& rates) {
  Expr sum = 0;
  for (std::size_t i = 0; i < std::min(weights.size(), rates.size()); ++i) sum = sum + weights[i] * rates[i];
  return StepTemplate::dt() * sum;
}

/// An adaptive step ends with the rate of its result, which the next step begins with. That costs any
/// table nothing, and pairs whose "first is the same as last" use it in their estimate.
TapedRoutine compile_table(const ButcherTable& table, const PackedEquation& equation) {
  StepTemplate step(equation);
  const std::size_t stages = table.b.size() - (ends_with_next_rate(table) ? 1 : 0);
  const Expr start = StepTemplate::start();
  Expr q = start;
  std::vector<Expr> rates;
  for (std::size_t s = 0; s < stages; ++s) {
    const bool is_known = s == 0 && equation.is_adaptive(), is_last = s + 1 == stages;
    rates.push_back(is_known ? input(kFirstRate) : step.store("k", step.rate(q, table.c[s])));
    q = step.finish_stage(start + increment(is_last ? table.b : table.a[s + 1], rates),
                          is_last ? 1 : table.c[s + 1]);
  }
  if (!equation.is_adaptive()) return step.routine(q);

  rates.push_back(step.store("k", step.rate(q, 1)));
  std::vector<double> difference(table.b.size());
  std::ranges::transform(table.b, table.embedded, difference.begin(), std::minus());
  return step.routine(
      q, {{"rate", rates.back()}, {"error", equation.error(increment(difference, rates), start, q)}},
      {{kFirstRate, equation.packing().placeholder()}});
}

/// `own_form` computes the step with less memory than the table would.
Method from_table(const std::string& name, ButcherTable given, Expr (*own_form)(StepTemplate&) = nullptr) {
  const ButcherTable table = checked(std::move(given));
  Method::Impl method = describe(name, table);
  method.make_integrator = [=, stages = method.stages](const PackedEquation& equation, const State&) {
    StepTemplate step(equation);
    return std::make_unique<RungeKutta>(
        own_form ? step.routine(own_form(step)) : compile_table(table, equation), stages,
        equation.is_adaptive());
  };
  return Method(std::move(method));
}

// Carpenter and Kennedy, NASA TM 109112 (1994).
constexpr std::array kLowStorageA{0.0, -567301805773.0 / 1357537059087, -2404267990393.0 / 2016746695238,
                                  -3550918686646.0 / 2091501179385, -1275806237668.0 / 842570457699};
constexpr std::array kLowStorageB{1432997174477.0 / 9575080441755, 5161836677717.0 / 13612068292357,
                                  1720146321549.0 / 2090206949498, 3134564353537.0 / 4481467310338,
                                  2277821191437.0 / 14882151754819};

Expr lsrk4_step(StepTemplate& step) {
  constexpr std::array c{0.0,
                         1432997174477.0 / 9575080441755,
                         2526269341429.0 / 6820363962896,
                         2006345519317.0 / 3224310063776,
                         2802321613138.0 / 2924317926251,
                         1.0};
  Expr q = StepTemplate::start(), k = 0;
  for (std::size_t s = 0; s < kLowStorageA.size(); ++s) {
    const Expr increment = StepTemplate::dt() * step.rate(q, c[s]);
    k = step.store("k", step.coefficient("a", kLowStorageA[s]) * k + increment);
    q = step.finish_stage(q + step.coefficient("b", kLowStorageB[s]) * k, c[s + 1]);
  }
  return q;
}

/// The same recurrence, on the weights that k and q give to each stage's rate.
ButcherTable lsrk4_table() {
  ButcherTable table;
  std::vector<double> k;
  for (std::size_t s = 0; s < kLowStorageA.size(); ++s) {
    table.a.push_back(table.b);
    for (double& weight : k) weight *= kLowStorageA[s];
    k.push_back(1);
    table.b.push_back(0);
    for (std::size_t i = 0; i <= s; ++i) table.b[i] += kLowStorageB[s] * k[i];
  }
  return table;
}

/// Each stage is a convex combination of the start and a forward Euler step. Written with one weight, it
/// stays one after rounding, and conserves what both conserve.
Expr ssprk3_step(StepTemplate& step) {
  const Expr start = StepTemplate::start(), dt = StepTemplate::dt();
  Expr q = step.finish_stage(start + dt * step.rate(start, 0), 1);
  for (const auto& [c, weight, end] : {std::array{1.0, 1.0 / 4, 0.5}, std::array{0.5, 2.0 / 3, 1.0}}) {
    const Expr euler = q + dt * step.rate(q, c);
    q = step.finish_stage(start + step.coefficient("b", weight) * (euler - start), end);
  }
  return q;
}

/// Ketcheson, SIAM J. Sci. Comput. 30 (2008). Two runs of five forward Euler steps, each a sixth of the step
/// long, end in convex combinations.
Expr ssprk104_step(StepTemplate& step) {
  const Expr start = StepTemplate::start();
  const auto five_steps = [&](Expr q, double sixths) {
    const auto euler = [&](double c) {
      const Expr rate = step.rate(q, c);
      return q + StepTemplate::dt() / 6 * rate;
    };
    for (int s = 0; s < 4; ++s) q = step.finish_stage(euler((sixths + s) / 6), (sixths + s + 1) / 6);
    return euler((sixths + 4) / 6);
  };
  const Expr change = five_steps(start, 0) - start, kept = step.store("kept", start + 0.9 * change);
  const Expr second = five_steps(step.finish_stage(start + 0.4 * change, 2.0 / 6), 2);
  return step.finish_stage(kept + 0.6 * (second - kept), 1);
}

ButcherTable ssprk104_table() {
  ButcherTable table{.b = std::vector(10, 1.0 / 10)};
  for (int s = 0; s < 10; ++s) {
    std::vector<double>& row = table.a.emplace_back(s, 1.0 / 6);
    if (s >= 5) std::fill_n(row.begin(), 5, 1.0 / 15);
  }
  return table;
}

}  // namespace

Expr rk4_step(StepTemplate& step) {
  constexpr std::array b{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
  constexpr std::array c{0.0, 0.5, 0.5, 1.0, 1.0};
  const Expr start = StepTemplate::start();
  Expr q = start, sum = start;
  for (std::size_t s = 0; s < b.size(); ++s) {
    const Expr increment = StepTemplate::dt() * step.rate(q, c[s]);
    const Expr total = sum + step.coefficient("b", b[s]) * increment;
    sum = step.store("sum", total);
    q = step.finish_stage(s + 1 == b.size() ? total : start + step.coefficient("a", c[s + 1]) * increment,
                          c[s + 1]);
  }
  return q;
}

Method lsrk4() { return from_table("lsrk4", lsrk4_table(), lsrk4_step); }

Method rk4() {
  return from_table("rk4", {.a = {{0.5}, {0, 0.5}, {0, 0, 1}}, .b = {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}},
                    rk4_step);
}

Method ssprk3() {
  return from_table("ssprk3", {.a = {{1}, {0.25, 0.25}}, .b = {1.0 / 6, 1.0 / 6, 2.0 / 3}}, ssprk3_step);
}

Method ssprk104() { return from_table("ssprk104", ssprk104_table(), ssprk104_step); }

Method bs32() {
  return from_table("bs32", {.a = {{1.0 / 2}, {0, 3.0 / 4}, {2.0 / 9, 1.0 / 3, 4.0 / 9}},
                             .b = {2.0 / 9, 1.0 / 3, 4.0 / 9, 0},
                             .embedded = {7.0 / 24, 1.0 / 4, 1.0 / 3, 1.0 / 8}});
}

Method dopri5() {
  return from_table(
      "dopri5", {.a = {{1.0 / 5},
                       {3.0 / 40, 9.0 / 40},
                       {44.0 / 45, -56.0 / 15, 32.0 / 9},
                       {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
                       {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
                       {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}},
                 .b = {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84, 0},
                 .c = {0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1},
                 .embedded = {5179.0 / 57600, 0, 7571.0 / 16695, 393.0 / 640, -92097.0 / 339200, 187.0 / 2100,
                              1.0 / 40}});
}

Method runge_kutta(ButcherTable table, const Place& place) {
  const PlaceScope scope(place);
  return from_table("runge-kutta", std::move(table));
}

}  // namespace opflow
