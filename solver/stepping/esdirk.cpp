// A Runge-Kutta method that is implicit in all terms. A stage's unknown is its own share of the step, which
// is the diagonal times dt times its rate. So a short step loses no digits, and no stiff rate is evaluated
// anew.
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/linear/newton.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/combination.hpp>
#include <opflow/solver/stepping/implicit_adjoint.hpp>
#include <opflow/solver/stepping/kennedy_carpenter.hpp>
#include <opflow/solver/stepping/lagged_preconditioner.hpp>

namespace opflow {
namespace {

namespace tableau = kennedy_carpenter;
using combination::given_for, combination::Addends, combination::with;
static_assert(combination::kTerms == tableau::kStages + 1);

class Esdirk : public Integrator {
 public:
  Esdirk(const PackedEquation& equation, const SolverOptions& settings)
      : equation_(equation),
        settings_(settings),
        rate_(equation.routine({{"rate", equation.rate(StepTemplate::start(), t())}})),
        combine_(equation.routine({{"sum", combination::sum()}}, combination_inputs())),
        finish_(finish_routine()) {}

  void build(const State& state) override {
    for (const Routine* routine : {&rate_, &combine_, &finish_}) routine->build();
    if (newton_) return;
    const Packing& packing = equation_.packing();
    const Fields arguments = merged(equation_.arguments(), {{"t", state.time()}});
    require_linear_calls(equation_.rates(), packing, arguments);
    // The symmetry check sees the rates alone.
    newton_.emplace(
        packing, jacobian_of(equation_.rates(), packing, packing),
        [&](const Expr& q) { return equation_.rate(q, t()); },
        Newton::Equation{StateAccess::packed(state), 0, 1, arguments}, settings_,
        KrylovKit::Kind::ImplicitStage);
    // Beside the error of the step, that of a stage is to be small. An adjoint takes it to be none.
    const bool is_single = packing.dtype() == DType::Float32;
    const bool is_loose = equation_.tolerance() && !equation_.is_taped();
    target_ = std::max(is_loose ? *equation_.tolerance() / 10 : 1e-10, 10 * epsilon(packing.dtype()));
    newton_->kit().set_tolerance(settings_.tolerance.value_or(is_loose || is_single ? 1e-3 : 1e-7));
    preconditioner_.emplace(newton_->kit(), !is_linear_in(equation_.rates(), packing.names()));
  }
  const Routine& main_routine() const override { return rate_; }
  int kernels_per_step() const override {
    return static_cast<int>(tableau::kStages) * rate_.kernel_count() + finish_.kernel_count();
  }

  Trial attempt(const State& state, const Fields& arguments, double dt, RunReport& report) override {
    Trial trial{.history = StateAccess::history(state), .dt = dt};
    const Field& start = StateAccess::packed(state);
    const double own_step = tableau::kDiagonal * dt;
    const auto kept = trial.history.find(PackedEquation::kRate);
    const Field rate = kept != trial.history.end()
                           ? kept->second
                           : rate_(PackedEquation::given(arguments, start, state.time(), dt))["rate"];
    report.rhs_evaluations += kept == trial.history.end();

    Addends shares;
    Field end = start;
    const auto take_stages = [&](Persistence persistence) {
      shares = {{0, combine({{own_step, rate}})}};
      end = start;
      if (equation_.is_taped()) trial.stages = {start};
      Work work;
      for (std::size_t s = 1; s < tableau::kStages; ++s) {
        for (std::size_t i = 0; i < s; ++i) shares[i].first = tableau::kImplicit[s][i] / tableau::kDiagonal;
        const double time = state.time() + table_.c[s] * dt;
        const Newton::Equation stage{combine(with(shares, {1, start})), 1, own_step,
                                     merged(arguments, {{"t", time}})};
        const Newton::Iterate solved = solve(
            stage, first_guess(stage, end, shares.back().second, report), persistence,
            fmt::format("{}, implicit stage {}", step_text(state.step() + 1, time), s + 1), work, report);
        shares.emplace_back(0, solved.change);
        end = solved.point;
        if (equation_.is_taped()) trial.stages.push_back(end);
      }
      return work.iterations / work.solves;
    };
    preconditioner_->serve(
        state, dt, trial.history,
        [&](double time, double step, const Field& point) {
          return Newton::linearisation(
              {point, 1, tableau::kDiagonal * step, merged(arguments, {{"t", time}})}, point);
        },
        take_stages);

    trial.history.erase(PackedEquation::kRate);
    if (!equation_.has_after_stage())
      trial.history.emplace(PackedEquation::kRate, combine({{1 / own_step, shares.back().second}}));
    for (std::size_t s = 0; s < tableau::kStages; ++s)
      shares[s].first = (table_.b[s] - table_.embedded[s]) / tableau::kDiagonal;
    const Future next = finish_(
        merged(PackedEquation::given(arguments, start, state.time(), dt), given_for(with(shares, {0, end}))));
    trial.packed = next["state"];
    trial.finite = next["finite"];
    if (equation_.is_adaptive()) trial.error = next["error"];
    if (equation_.is_taped()) trial.stages.push_back(end);
    return trial;
  }

 private:
  static constexpr int kMostNewtonSteps = 25, kMostIfAdaptive = 8;

  struct Work {
    double solves = 0;
    double iterations = 0;
  };

  Fields combination_inputs() const { return given_for({{0, equation_.packing().placeholder()}}); }
  Field combine(const Addends& terms) const { return combine_(given_for(terms))["sum"]; }

  /// The last term is the last stage, and the others make up the error.
  Routine finish_routine() const {
    StepTemplate step(equation_);
    const Expr end = step.finish_stage(combination::term(tableau::kStages), 1);
    NamedExprs estimate;
    if (equation_.is_adaptive())
      estimate.emplace_back("error", equation_.error(combination::sum(), StepTemplate::start(), end));
    return step.routine(end, estimate, combination_inputs()).routine();
  }

  /// The rate of the stage before is the better guess in a smooth solution, and its value in a stiff
  /// transient.
  Newton::Iterate first_guess(const Newton::Equation& stage, const Field& last_value, const Field& last_share,
                              RunReport& report) {
    Newton::Iterate held = newton_->at(stage, combine({{1, last_value}, {-1, stage.anchor}}));
    Newton::Iterate moved = newton_->at(stage, last_share);
    report.rhs_evaluations += 2;
    const PerEntry sizes = sizes_of_fields(equation_.packing(), held.peaks);
    return std::move(scaled_norm(moved.squares, sizes) < scaled_norm(held.squares, sizes) ? moved : held);
  }

  Newton::Iterate solve(const Newton::Equation& stage, Newton::Iterate present, Persistence persistence,
                        const std::string& place, Work& work, RunReport& report) {
    // An adaptive step that is too hard is better shortened.
    const bool can_shorten = equation_.is_adaptive();
    for (int steps = 0; steps < (can_shorten ? kMostIfAdaptive : kMostNewtonSteps) && present.is_finite();
         ++steps) {
      SolveReport linear;
      Newton::Step step =
          newton_->step(stage, present, {target_, can_shorten ? 0.25 : 1e-3, persistence}, place, linear);
      report.solver_iterations += linear.iterations;
      ++report.rhs_evaluations;
      work = {work.solves + 1, work.iterations + linear.iterations};
      present = std::move(step.end);
      if (step.damping == 1 && step.error <= target_) return present;
    }
    throw NoConvergence(
        Place{place},
        present.is_finite() ? "Newton's method does not converge" : "the rates have a NaN or an infinity",
        "give a shorter step, or none, for an adaptive one");
  }

  ButcherTable table_ = tableau::explicit_table();
  PackedEquation equation_;
  SolverOptions settings_;
  Routine rate_;
  Routine combine_;
  Routine finish_;
  double target_ = 0;
  std::optional<Newton> newton_;
  std::optional<LaggedPreconditioner> preconditioner_;
};

std::complex<double> implicit_growth(std::complex<double> z) {
  std::array<std::complex<double>, tableau::kStages> stages{1};
  for (std::size_t s = 1; s < tableau::kStages; ++s) {
    stages[s] = 1;
    for (std::size_t i = 0; i < s; ++i) stages[s] += z * tableau::kImplicit[s][i] * stages[i];
    stages[s] /= 1.0 - z * tableau::kDiagonal;
  }
  return stages.back();
}

}  // namespace

Method esdirk3(const SolverOptions& settings) {
  Method::Impl method = describe("esdirk3", tableau::explicit_table());
  method.reach = HUGE_VAL;
  method.growth = [](std::complex<double> z) { return std::abs(implicit_growth(z)); };
  method.make_integrator = [settings = checked(settings)](const PackedEquation& equation,
                                                          const State& state) {
    return with_adjoint(std::make_unique<Esdirk>(equation, settings), equation, state, {}, settings);
  };
  return Method(std::move(method));
}

}  // namespace opflow
