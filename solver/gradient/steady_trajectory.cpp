// Where rates(q, p) = 0, a cotangent w of q gives p the cotangent (d rates / dp)ᵀ z, with -Jᵀ z = w.
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/solver/gradient/trajectory.hpp>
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
    const Fields values = merged(arguments_, {{StateAccess::kPacked, solution_}});
    if (!by_controls_)
      by_controls_.emplace(NamedExprs{{"rates", packing_.apply(rates_, StateAccess::packed_input(), t())}},
                           problem_.dg, values, controls_);
    (*by_controls_)(values, {{"rates", solve_transposed(*cotangent)}}, sums);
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

  Field solve_transposed(const Field& cotangent) try {
    const Fields equation = TransposedSolver::equation(arguments_, solution_, 0, 1);
    if (!solver_) solver_.emplace(packing_, rates_, equation, settings_, KrylovKit::Kind::General);
    if (!std::exchange(is_preconditioned_, true)) solver_->kit().precondition(equation);
    return solver_->solve(cotangent, equation, kPlace, Persistence::Utmost).solution;
  } catch (const NoSolution&) {
    throw RunError(kPlace, "the steady state is not unique, and the objective changes from one to the next",
                   "fix each field's level on a boundary, or take an objective that does not depend on it");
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
  std::optional<Pullback> by_controls_;
};

}  // namespace

std::unique_ptr<Trajectory> steady_trajectory(const ForwardProblem& problem, const State& like,
                                              const std::vector<std::string>& controls) {
  return std::make_unique<SteadyTrajectory>(problem, like, controls);
}

}  // namespace opflow
