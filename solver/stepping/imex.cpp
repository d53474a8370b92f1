// An additive Runge-Kutta method: explicit in the operator's rates, diagonally implicit in a stiff part.
#include <fmt/core.h>

#include <opflow/core/expr/language.hpp>
#include <opflow/solver/law_watch.hpp>
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/implicit_adjoint.hpp>
#include <opflow/solver/stepping/kennedy_carpenter.hpp>
#include <opflow/solver/stepping/lagged_preconditioner.hpp>

namespace opflow {
namespace {

using namespace kennedy_carpenter;

constexpr std::string_view kIfStiffIsNonlinear =
    "keep this term among the explicit rates, or take an explicit stepper";

/// The rates of one part at each stage, as inputs, with weights that are given at run time.
struct Part {
  std::string name;

  std::string rate(std::size_t stage) const { return numbered(name + " rate", stage); }
  std::string weight(std::size_t stage) const { return numbered(name + " weight", stage); }
};

class Imex : public Integrator {
 public:
  Imex(const PackedEquation& equation, const NamedExprs& stiff, const SolverOptions& settings)
      : equation_(equation),
        settings_(settings),
        linear_(linear_part(stiff, equation.packing().names(), kIfStiffIsNonlinear)),
        linearity_(linear_, equation.packing().discretization(), equation.packing().placeholders()),
        stiff_rate_(stage_routine(equation.packing().apply(stiff, stage(), t()))),
        explicit_rate_(stage_routine(equation.rate(stage(), t()))),
        finish_(finish_routine()) {}

  void build(const State& state) override {
    for (const Routine* routine : {&stiff_rate_, &explicit_rate_, &finish_}) routine->build();
    if (solver_) return;
    linearity_.require(merged(equation_.arguments(), {{"t", state.time()}}));
    solver_.emplace(stage_system(state.time()), settings_, KrylovKit::Kind::ImplicitStage);
    preconditioner_.emplace(*solver_, false);
  }
  const Routine& main_routine() const override { return explicit_rate_; }
  int kernels_per_step() const override {
    return static_cast<int>(kStages) * (stiff_rate_.kernel_count() + explicit_rate_.kernel_count()) +
           finish_.kernel_count();
  }

  Trial attempt(const State& state, const Fields& arguments, double dt, RunReport& report) override {
    Trial trial{.history = StateAccess::history(state), .dt = dt};
    trial.history.erase(PackedEquation::kRate);
    linearity_.require(merged(arguments, {{"t", state.time() + dt}}));

    Fields given;
    preconditioner_->serve(
        state, dt, trial.history,
        [&](double time, double step, const Field&) {
          return merged(arguments, {{"t", time}, {PackedEquation::kStepSize, step}});
        },
        [&](Persistence persistence) {
          given = PackedEquation::given(arguments, StateAccess::packed(state), state.time(), dt);
          for (std::size_t s = 0; s < kStages; ++s)
            for (const Part* part : {&stiff_, &explicit_})
              given.emplace(part->rate(s), StateAccess::packed(state));
          const std::int64_t before = report.solver_iterations;
          trial.stages.clear();
          for (std::size_t s = 0; s < kStages; ++s) {
            const Field value = take_stage(s, state, arguments, persistence, given, report);
            if (equation_.is_taped()) trial.stages.push_back(value);
          }
          return static_cast<double>(report.solver_iterations - before) / (kStages - 1);
        });
    given.at("t") = state.time();
    const Future next = finish_(std::move(given));
    trial.packed = next["state"];
    trial.finite = next["finite"];
    if (equation_.is_adaptive()) trial.error = next["error"];
    if (equation_.is_taped() && equation_.has_after_stage()) trial.stages.push_back(next["stage"]);
    return trial;
  }

 private:
  /// The unknown is the stage's stiff rate k = stiff(known + diagonal dt k). Its tolerance is then relative
  /// to a rate and not to the state, so that a short step loses nothing. Returns the stage's value.
  Field take_stage(std::size_t s, const State& state, const Fields& arguments, Persistence persistence,
                   Fields& given, RunReport& report) {
    const Field dt = given.at(PackedEquation::kStepSize);
    const double time = state.time() + table_.c[s] * dt.value();
    given.at("t") = time;
    for (std::size_t i = 0; i < s; ++i) {
      given.insert_or_assign(stiff_.weight(i), kImplicit[s][i]);
      given.insert_or_assign(explicit_.weight(i), table_.a[s][i]);
    }
    Field k = stiff_rate_(given)["rate"];
    if (s > 0) {
      const Refined solved =
          refine(*solver_, k, {}, merged(arguments, {{"t", time}, {PackedEquation::kStepSize, dt}}),
                 fmt::format("{}, implicit stage {}", step_text(state.step() + 1, time), s + 1), persistence);
      report.solver_iterations += solved.report.iterations;
      k = solved.solution;
    }
    given.at(stiff_.rate(s)) = k;
    given.insert_or_assign(stiff_.weight(s), kImplicit[s][s]);
    const Future found = explicit_rate_(given);
    given.at(explicit_.rate(s)) = found["rate"];
    ++report.rhs_evaluations;
    return found["stage"];
  }

  LinearSystem stage_system(double time) const {
    const auto apply = [&packing = equation_.packing(), linear = linear_.results](const Expr& k) {
      return k - kDiagonal * StepTemplate::dt() * packing.apply(linear, k, t());
    };
    // The symmetry check sees a step so long that the stiff part is all of the operator.
    return {.packing = equation_.packing(),
            .affine = apply,
            .linear = apply,
            .arguments = merged(equation_.arguments(), {{"t", time}, {PackedEquation::kStepSize, 1e3}})};
  }

  /// The start, plus dt times all rates with their weights; these are 0 for stages still to come.
  Expr stage() const {
    Expr sum = 0;
    for (std::size_t s = 0; s < kStages; ++s)
      for (const Part* part : {&stiff_, &explicit_})
        sum = sum + input(part->weight(s)) * input(part->rate(s));
    return stored(StepTemplate::start() + StepTemplate::dt() * sum, "q");
  }

  Fields stage_inputs() const {
    Fields inputs;
    for (std::size_t s = 0; s < kStages; ++s)
      for (const Part* part : {&stiff_, &explicit_})
        inputs.insert({{part->rate(s), equation_.packing().placeholder()}, {part->weight(s), 0.0}});
    return inputs;
  }

  Routine stage_routine(const Expr& rate) const {
    return equation_.routine({{"rate", rate}, {"stage", stage()}}, stage_inputs());
  }

  Routine finish_routine() const {
    Expr mean = 0, difference = 0;
    for (std::size_t s = 0; s < kStages; ++s) {
      const Expr rate = input(stiff_.rate(s)) + input(explicit_.rate(s));
      mean = mean + table_.b[s] * rate;
      difference = difference + (table_.b[s] - table_.embedded[s]) * rate;
    }
    StepTemplate step(equation_);
    const Expr start = StepTemplate::start(), last = start + StepTemplate::dt() * mean;
    const Expr end = step.finish_stage(last, 1);
    NamedExprs more;
    if (equation_.has_after_stage()) more.emplace_back("stage", step.store("q", last));
    if (equation_.is_adaptive())
      more.emplace_back("error", equation_.error(StepTemplate::dt() * difference, start, end));
    return step.routine(end, more, stage_inputs()).routine();
  }

  ButcherTable table_ = explicit_table();
  Part stiff_{"stiff"};
  Part explicit_{"explicit"};
  PackedEquation equation_;
  SolverOptions settings_;
  LinearPart linear_;
  LinearityTest linearity_;
  Routine stiff_rate_;
  Routine explicit_rate_;
  Routine finish_;
  std::optional<KrylovKit> solver_;
  std::optional<LaggedPreconditioner> preconditioner_;
};

}  // namespace

Method ark3(Operator stiff, const SolverOptions& settings) {
  Method::Impl method = describe("ark3", explicit_table());
  method.stiff = stiff;
  method.make_integrator = [stiff = std::move(stiff), settings = checked(settings)](
                               const PackedEquation& equation, const State& state) {
    const NamedExprs terms =
        equation.packing().by_field(stiff, "a stiff term", [](const std::string&) { return Expr(0); });
    check_field_values(state, terms, equation.arguments(), "the implicit rate of");
    return with_adjoint(std::make_unique<Imex>(equation, terms, settings), equation, state, terms, settings);
  };
  return Method(std::move(method));
}

}  // namespace opflow
