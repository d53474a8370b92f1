// Stage s is Y = q + dt Σ (a_sj E(Y_j) + â_sj I(Y_j)), with the explicit rates E and the implicit ones I. In
// reverse, the cotangent of I(Y_s) solves an equation with the transpose of that stage's Jacobian.
#include <opflow/solver/stepping/implicit_adjoint.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/combination.hpp>
#include <opflow/solver/stepping/kennedy_carpenter.hpp>
#include <opflow/solver/stepping/lagged_preconditioner.hpp>
#include <opflow/solver/tape/transposed_solver.hpp>

namespace opflow {
namespace {

using namespace kennedy_carpenter;

// Among the inputs of a step.
constexpr const char* kStepNumber = "(step number)";
constexpr std::string_view kInHistory = "(history) ";

class ImplicitStep : public Reversible {
 public:
  ImplicitStep(std::unique_ptr<Integrator> integrator, const PackedEquation& equation, const State& state,
               const std::optional<NamedExprs>& stiff, const SolverOptions& settings)
      : integrator_(std::move(integrator)),
        equation_(equation),
        like_(state),
        stiff_(stiff.value_or(equation.rates())),
        settings_(settings),
        combine_(equation.routine({{"sum", combination::sum()}},
                                  combination::given_for({{0, equation.packing().placeholder()}}))),
        implicit_(pullback_of(equation.packing().apply(stiff_, StepTemplate::start(), t()))) {
    StateAccess::packed(like_) = equation.packing().placeholder();
    StateAccess::history(like_).clear();
    if (stiff) explicit_ = pullback_of(equation.rate(StepTemplate::start(), t()));
    if (equation.has_after_stage())
      after_stage_ = pullback_of(equation.after_stage(StepTemplate::start(), t()));
  }

  Integrator& integrator() const { return *integrator_; }

  static Fields inputs_of(const State& state, const Fields& arguments, double dt) {
    Fields inputs = PackedEquation::given(arguments, StateAccess::packed(state), state.time(), dt);
    inputs.emplace(kStepNumber, static_cast<double>(state.step()));
    for (const auto& [name, value] : StateAccess::history(state))
      inputs.emplace(std::string(kInHistory) + name, value);
    return inputs;
  }

  /// The rate that a step hands on follows from its state, and the next step's adjoint takes it so.
  static Outcome outcome_of(const Trial& trial) {
    Outcome outcome{{{"state", trial.packed}}};
    if (const auto rate = trial.history.find(PackedEquation::kRate); rate != trial.history.end())
      outcome.results.insert(*rate);
    for (std::size_t s = 1; s < trial.stages.size(); ++s)
      outcome.saved.emplace(numbered("stage", s), trial.stages[s]);
    return outcome;
  }

  Outcome run(const Fields& inputs) override {
    RunReport unreported;
    return outcome_of(integrator_->attempt(state_in(inputs), arguments_in(inputs),
                                           inputs.at(PackedEquation::kStepSize).value(), unreported));
  }

  void reverse(const Fields& values, const Fields& cotangents, Fields& sums) override {
    const State start = state_in(values);
    const Fields arguments = arguments_in(values);
    const double dt = values.at(PackedEquation::kStepSize).value();
    const auto earlier = sums.extract(StateAccess::kPacked);

    Field end = cotangents.at("state");
    if (after_stage_) {
      (*after_stage_)(PackedEquation::given(arguments, stage(values, kStages), start.time() + dt, dt),
                      {{"value", end}}, sums);
      end = sums.extract(StateAccess::kPacked).mapped();
    }

    const auto equation_at = [&](double time, double step, const Field& point) {
      return TransposedSolver::equation(merged(arguments, {{"t", time}}), point, 1, kDiagonal * step);
    };
    prepare(start, arguments);
    lagged_->serve(start, dt, lag_history_, equation_at, [&](Persistence persistence) {
      Fields gathered = sums;
      // The cotangents of the stages that are done, from the last on.
      combination::Addends later;
      const auto weighed = [&](std::size_t s, const auto& rows) {
        for (std::size_t i = 0; i < later.size(); ++i) later[i].first = dt * rows[kStages - 1 - i][s];
        return combination::with(later, {dt * table_.b[s], end});
      };
      int iterations = 0;
      for (std::size_t s = kStages; s-- > 0;) {
        const double time = start.time() + table_.c[s] * dt;
        const Fields at_stage = PackedEquation::given(arguments, stage(values, s), time, dt);
        combination::Addends known = weighed(s, kImplicit);
        if (explicit_) {
          (*explicit_)(at_stage, {{"value", combine(weighed(s, table_.a))}}, gathered);
          if (s > 0) known.emplace_back(kDiagonal * dt, gathered.at(StateAccess::kPacked));
        }
        Field weight = combine(known);
        if (s > 0) {
          const Refined solved = solver_->solve(
              weight, equation_at(time, dt, stage(values, s)),
              fmt::format("{}, the adjoint of implicit stage {}", step_text(start.step() + 1, time), s + 1),
              persistence);
          iterations += solved.report.iterations;
          weight = solved.solution;
        }
        implicit_(at_stage, {{"value", weight}}, gathered);
        later.emplace_back(0, gathered.extract(StateAccess::kPacked).mapped());
      }
      for (auto& [factor, cotangent] : later) factor = 1;
      Field total = combine(combination::with(later, {1, end}));
      if (earlier) total = combine({{1, total}, {1, earlier.mapped()}});
      sums = merged(gathered, {{StateAccess::kPacked, total}});
      return iterations / (kStages - 1.0);
    });
  }

 private:
  Pullback pullback_of(const Expr& value) const {
    return {{{"value", value}},
            equation_.packing().discretization(),
            PackedEquation::given(equation_.arguments(), equation_.packing().placeholder(), 0, 0),
            equation_.variables()};
  }

  static const Field& stage(const Fields& values, std::size_t s) {
    return values.at(s == 0 ? StateAccess::kPacked : numbered("stage", s));
  }

  Field combine(const combination::Addends& terms) const {
    return combine_(combination::given_for(terms))["sum"];
  }

  State state_in(const Fields& inputs) const {
    State state = like_;
    StateAccess::packed(state) = inputs.at(StateAccess::kPacked);
    StateAccess::set_time(state, inputs.at("t").value());
    StateAccess::set_step(state, static_cast<std::int64_t>(inputs.at(kStepNumber).value()));
    for (const auto& [name, value] : inputs)
      if (name.starts_with(kInHistory))
        StateAccess::history(state).emplace(name.substr(kInHistory.size()), value);
    return state;
  }

  Fields arguments_in(Fields inputs) const {
    std::erase_if(inputs, [&](const auto& named) { return !equation_.arguments().contains(named.first); });
    return inputs;
  }

  void prepare(const State& start, const Fields& arguments) {
    // Another sweep may have other arguments.
    if (std::exchange(last_reversed_, start.step()) != start.step() + 1) lag_history_.clear();
    if (solver_) return;
    // The symmetry check sees the rates alone.
    solver_.emplace(equation_.packing(), stiff_,
                    TransposedSolver::equation(merged(arguments, {{"t", start.time()}}),
                                               StateAccess::packed(start), 0, 1),
                    settings_, KrylovKit::Kind::ImplicitStage);
    lagged_.emplace(solver_->kit(), !is_linear_in(stiff_, equation_.packing().names()));
  }

  ButcherTable table_ = explicit_table();
  std::unique_ptr<Integrator> integrator_;
  PackedEquation equation_;
  /// It has no values.
  State like_;
  NamedExprs stiff_;
  SolverOptions settings_;
  Routine combine_;
  Pullback implicit_;
  std::optional<Pullback> explicit_;
  std::optional<Pullback> after_stage_;
  std::optional<TransposedSolver> solver_;
  std::optional<LaggedPreconditioner> lagged_;
  Fields lag_history_;
  std::int64_t last_reversed_ = -1;
};

class TapedImplicit : public Integrator {
 public:
  explicit TapedImplicit(std::shared_ptr<ImplicitStep> step) : step_(std::move(step)) {}

  void build(const State& state) override { step_->integrator().build(state); }
  const Routine& main_routine() const override { return step_->integrator().main_routine(); }
  int kernels_per_step() const override { return step_->integrator().kernels_per_step(); }

  Trial attempt(const State& state, const Fields& arguments, double dt, RunReport& report) override {
    Trial trial = step_->integrator().attempt(state, arguments, dt, report);
    trial.invocations = {
        {step_, ImplicitStep::inputs_of(state, arguments, dt), ImplicitStep::outcome_of(trial)}};
    return trial;
  }

 private:
  std::shared_ptr<ImplicitStep> step_;
};

}  // namespace

std::unique_ptr<Integrator> with_adjoint(std::unique_ptr<Integrator> integrator,
                                         const PackedEquation& equation, const State& state,
                                         const std::optional<NamedExprs>& stiff,
                                         const SolverOptions& settings) {
  if (!equation.is_taped()) return integrator;
  return std::make_unique<TapedImplicit>(
      std::make_shared<ImplicitStep>(std::move(integrator), equation, state, stiff, settings));
}

}  // namespace opflow
