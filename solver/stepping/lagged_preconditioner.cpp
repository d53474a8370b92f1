#include <opflow/solver/stepping/lagged_preconditioner.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/history.hpp>

namespace opflow {
namespace {

// In the history.
constexpr const char* kProbedChoice = "preconditioner choice";
constexpr const char* kProbedTime = "preconditioner time";
constexpr const char* kProbedStep = "preconditioner dt";
constexpr const char* kProbedPoint = "preconditioner state";
/// Those of a solve when it was new, and how many more all steps since have taken.
constexpr const char* kFreshIterations = "preconditioner iterations";
constexpr const char* kLostIterations = "preconditioner losses";

/// Roughly what a new one costs, spread over the solves of a step.
constexpr double kRenewalCost = 25;

}  // namespace

void LaggedPreconditioner::serve(const State& state, double dt, Fields& history, const Arguments& arguments,
                                 const std::function<double(Persistence)>& take_stages) {
  Preconditioning& help = kit_.preconditioning();
  const auto prepare = [&](double time, double step, const Field& point) {
    const std::array wanted{recall(history, kProbedChoice), time, step};
    if (computed_ == wanted) return;
    log_debug(fmt::format("a new preconditioner at t = {:g}, for a step of {:.2g}", time, step));
    computed_.reset();
    help.choose(static_cast<int>(wanted[0]));
    kit_.precondition(arguments(time, step, point));
    computed_ = wanted;
  };
  const Field& packed = StateAccess::packed(state);
  const double known = recall(history, kProbedStep);
  if (known == 0)
    computed_.reset();  // New arguments clear the history, and may come with the same time and step.
  if (dt <= 2 * known && known <= 2 * dt && recall(history, kLostIterations) < kRenewalCost) try {
      prepare(recall(history, kProbedTime), known,
              history.contains(kProbedPoint) ? history.at(kProbedPoint) : packed);
      const double iterations = take_stages(Persistence::Slight);
      const double lost = std::max(0.0, iterations - recall(history, kFreshIterations, iterations));
      history.insert_or_assign(kLostIterations, recall(history, kLostIterations) + lost);
      return;
    } catch (const NoConvergence&) {
      if (recall(history, kProbedTime) == state.time() && known == dt) throw;
    }

  prepare(state.time(), dt, packed);
  computed_.reset();  // A solve may go on to another.
  double iterations = 0;
  try {
    iterations = take_stages(Persistence::Modest);
  } catch (const NoConvergence&) {
    // Newton's method cannot judge its steps in a stiff equation without one.
    if (kit_.is_preconditioned() || !help.has_stronger() || !help.fall_back()) throw;
    iterations = take_stages(Persistence::Modest);
  }
  if (!kit_.is_preconditioned()) return;
  computed_ = {static_cast<double>(help.choice()), state.time(), dt};
  history = merged(history, {{kProbedChoice, help.choice()},
                             {kProbedTime, state.time()},
                             {kProbedStep, dt},
                             {kFreshIterations, iterations},
                             {kLostIterations, 0.0}});
  if (follows_state_) history.insert_or_assign(kProbedPoint, packed);
}

}  // namespace opflow
