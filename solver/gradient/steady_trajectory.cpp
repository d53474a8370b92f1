// Where rates(q, p) = 0, a cotangent w of q gives p the cotangent (d rates / dp)ᵀ z, with -Jᵀ z = w.
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/solver/gradient/trajectory.hpp>
#include <opflow/solver/linear/error_bounds.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/routine_cache.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/tape/pullback.hpp>
#include <opflow/solver/tape/transposed_solver.hpp>

namespace opflow {
namespace {

class SteadyTrajectory : public Trajectory {
 public:
  SteadyTrajectory(const ForwardProblem& problem, const State& like, const std::vector<std::string>& controls)
      : problem_(problem),
        settings_(checked(std::get<SolverOptions>(problem.solver))),
        packing_(like),
        rates_(packing_.rates_by_field(problem.rates)),
        controls_(controls) {}

  std::pair<State, RunReport> run(const Fields& arguments, const Visit& visit) override {
    const double compiled = problem_.dg.statistics().compile_seconds;
    const Stopwatch watch;
    const auto [state, report] = solve(arguments, visit);
    const double compiling = problem_.dg.statistics().compile_seconds - compiled;
    arguments_ = merged(arguments, {{"t", 0.0}});
    solution_ = StateAccess::packed(state);
    is_preconditioned_ = false;
    return {state,
            {.solver_iterations = report.iterations, .seconds = std::max(0.0, watch.seconds() - compiling)}};
  }

  void repeat(const Fields& arguments, const Visit& visit) override { solve(arguments, visit); }

  BackwardReport reverse(const Tape::Seed& seed, Fields& sums) override {
    std::optional<Field> cotangent;
    seed(0, solution_, cotangent);
    if (!cotangent) return {};
    const Fields equation = TransposedSolver::equation(arguments_, solution_, 0, 1);
    if (!solver_) solver_.emplace(packing_, rates_, equation, settings_, KrylovKit::Kind::General);
    if (!std::exchange(is_preconditioned_, true)) solver_->kit().precondition(equation);
    const Field rest = without_levels(*cotangent, sums);

    const Fields values = merged(arguments_, {{StateAccess::kPacked, solution_}});
    if (!by_rates_)
      by_rates_.emplace(NamedExprs{{"rates", packing_.apply(rates_, StateAccess::packed_input(), t())}},
                        problem_.dg, values, controls_);
    (*by_rates_)(values, {{"rates", solve_transposed(rest, equation)}}, sums);
    return {};
  }

 private:
  std::pair<State, SolveReport> solve(const Fields& arguments, const Visit& visit) {
    const RoutineCache::Scope reusing(routines_);
    State state(problem_.dg, problem_.initial, arguments);
    SolveReport report = solve_steady(problem_.rates, state, settings_, arguments);
    visit(StateAccess::packed(state), 0)();
    return {std::move(state), std::move(report)};
  }

  /// A linear equation that conserves an entry's total keeps the mean of its initial values. So those get
  /// that part of the cotangent.
  Field without_levels(const Field& cotangent, Fields& sums) {
    if (!is_linear_in(rates_, packing_.names()) || !free_entry(solver_->kit())) return cotangent;
    std::vector<double> conserved(packing_.size());
    for (std::size_t i = 0; i < conserved.size(); ++i) conserved[i] = is_free(solver_->kit(), i) ? 1 : 0;
    const Fields given{{"whole", cotangent}, {"conserved", packing_.factor(conserved)}};
    if (!split_) {
      const Expr whole = input("whole"), ones = 1 + 0 * whole;
      const Expr levels = mass(input("conserved") * sum(whole) / integral(ones) * ones);
      split_.emplace(NamedExprs{{"levels", levels}, {"rest", whole - levels}}, problem_.dg, given);
      NamedExprs initial = problem_.initial;
      for (auto& [field, value] : initial) value = volume_value(value);
      by_initial_.emplace(NamedExprs{{"levels", packing_.pack(initial)}}, problem_.dg, arguments_, controls_);
    }
    const Future parts = (*split_)(given);
    (*by_initial_)(arguments_, {{"levels", parts["levels"]}}, sums);
    return parts["rest"];
  }

  Field solve_transposed(const Field& cotangent, const Fields& equation) try {
    return solver_->solve(cotangent, equation, kPlace, Persistence::Utmost).solution;
  } catch (const NoConvergence& failure) {
    throw RunError(kPlace, failure.cause().substr(0, failure.cause().find('\n')),
                   R"(if the initial values pick this steady state from many, as in a closed box, take the )"
                   R"(gradient of a long run with the stepper "esdirk3"; otherwise try another solver)");
  }

  static constexpr const char* kPlace = "the adjoint of the steady state";

  ForwardProblem problem_;
  SolverOptions settings_;
  Packing packing_;
  NamedExprs rates_;
  std::vector<std::string> controls_;
  RoutineCache routines_;
  // Of the last run.
  Fields arguments_;
  Field solution_ = 0.0;
  std::optional<TransposedSolver> solver_;
  bool is_preconditioned_ = false;
  std::optional<Pullback> by_rates_;
  std::optional<Routine> split_;
  std::optional<Pullback> by_initial_;
};

}  // namespace

std::unique_ptr<Trajectory> steady_trajectory(const ForwardProblem& problem, const State& like,
                                              const std::vector<std::string>& controls) {
  return std::make_unique<SteadyTrajectory>(problem, like, controls);
}

}  // namespace opflow
