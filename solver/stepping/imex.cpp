// An additive Runge-Kutta method: explicit in the operator's rates, diagonally implicit in a stiff part.
#include <array>

#include <fmt/core.h>

#include <opflow/core/expr/language.hpp>
#include <opflow/solver/law_watch.hpp>
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/butcher_table.hpp>

namespace opflow {
namespace {

// ARK3(2)4L[2]SA of Kennedy and Carpenter, Applied Numerical Mathematics 44 (2003). Both parts have the
// same weights and times.
constexpr std::size_t kStages = 4;
constexpr double kDiagonal = 1767732205903.0 / 4055673282236;
constexpr std::array<std::array<double, kStages>, kStages> kImplicit{
    {{},
     {kDiagonal, kDiagonal},
     {2746238789719.0 / 10658868560708, -640167445237.0 / 6845629431997, kDiagonal},
     {1471266399579.0 / 7840856788654, -4482444167858.0 / 7529755066697, 11266239266428.0 / 11593286722821,
      kDiagonal}}};

ButcherTable explicit_table() {
  return checked({.a = {{2 * kDiagonal},
                        {5535828885825.0 / 10492691773637, 788022342437.0 / 10882634858940},
                        {6485989280629.0 / 16251701735622, -4246266847089.0 / 9704473918619,
                         10755448449292.0 / 10357097424841}},
                  .b = {kImplicit.back().begin(), kImplicit.back().end()},
                  .c = {0, 2 * kDiagonal, 3.0 / 5, 1},
                  .embedded = {2756255671327.0 / 12835298489170, -10771552573575.0 / 22201958757719,
                               9247589265047.0 / 10645013368117, 2193209047091.0 / 5459859503100}});
}

constexpr std::string_view kIfStiffIsNonlinear =
    "keep this term among the explicit rates, or take an explicit stepper";

// In the history: where the preconditioner was computed.
constexpr const char* kProbedTime = "preconditioner time";
constexpr const char* kProbedStep = "preconditioner dt";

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
    update_preconditioner(arguments, state.time(), dt, trial.history);

    Fields given = PackedEquation::given(arguments, StateAccess::packed(state), state.time(), dt);
    for (std::size_t s = 0; s < kStages; ++s)
      for (const Part* part : {&stiff_, &explicit_}) given.emplace(part->rate(s), StateAccess::packed(state));
    for (std::size_t s = 0; s < kStages; ++s) take_stage(s, state, arguments, given, report);
    given.at("t") = state.time();
    const Future next = finish_(std::move(given));
    trial.packed = next["state"];
    trial.finite = next["finite"];
    if (equation_.is_adaptive()) trial.error = next["error"];
    return trial;
  }

 private:
  /// The unknown is the stage's stiff rate k = stiff(known + diagonal dt k). Its tolerance is then relative
  /// to a rate and not to the state, so that a short step loses nothing.
  void take_stage(std::size_t s, const State& state, const Fields& arguments, Fields& given,
                  RunReport& report) {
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
                 fmt::format("{}, implicit stage {}", step_text(state.step() + 1, time), s + 1));
      report.solver_iterations += solved.report.iterations;
      k = solved.solution;
    }
    given.at(stiff_.rate(s)) = k;
    given.insert_or_assign(stiff_.weight(s), kImplicit[s][s]);
    given.at(explicit_.rate(s)) = explicit_rate_(given)["rate"];
    ++report.rhs_evaluations;
  }

  /// One serves for steps within a factor of two. The history tells which, so that a restart finds it again.
  void update_preconditioner(const Fields& arguments, double time, double dt, Fields& history) {
    if (settings_.preconditioner == SolverOptions::Preconditioner::None) return;
    const bool is_known = history.contains(kProbedTime) && history.contains(kProbedStep);
    if (!is_known)
      probed_.reset();  // New arguments clear the history, and may come with the same time and step.
    if (const double known = is_known ? history.at(kProbedStep).value() : 0;
        dt > 2 * known || 2 * dt < known) {
      history.insert_or_assign(kProbedTime, time);
      history.insert_or_assign(kProbedStep, dt);
    }
    const std::pair wanted(history.at(kProbedTime).value(), history.at(kProbedStep).value());
    if (probed_ == wanted) return;
    solver_->precondition(
        merged(arguments, {{"t", wanted.first}, {PackedEquation::kStepSize, wanted.second}}));
    probed_ = wanted;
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
    return equation_.routine({{"rate", rate}}, stage_inputs());
  }

  Routine finish_routine() const {
    Expr mean = 0, difference = 0;
    for (std::size_t s = 0; s < kStages; ++s) {
      const Expr rate = input(stiff_.rate(s)) + input(explicit_.rate(s));
      mean = mean + table_.b[s] * rate;
      difference = difference + (table_.b[s] - table_.embedded[s]) * rate;
    }
    StepTemplate step(equation_);
    const Expr start = StepTemplate::start(), end = step.finish_stage(start + StepTemplate::dt() * mean, 1);
    NamedExprs estimate;
    if (equation_.is_adaptive())
      estimate.emplace_back("error", equation_.error(StepTemplate::dt() * difference, start, end));
    return step.routine(end, estimate, stage_inputs());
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
  std::optional<std::pair<double, double>> probed_;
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
    return std::make_unique<Imex>(equation, terms, settings);
  };
  return Method(std::move(method));
}

}  // namespace opflow
