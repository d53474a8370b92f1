#include <opflow/solver/stepping/integrator.hpp>

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/linear/krylov_method.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {

std::optional<Trial> try_to_attempt(Integrator& integrator, const State& state, const Fields& arguments,
                                    double dt, RunReport& report) try {
  return integrator.attempt(state, arguments, dt, report);
} catch (const NoConvergence&) {
  return std::nullopt;
}

bool is_finite(const Trial& trial) { return std::ranges::count(trial.finite.values(), 0.0) == 0; }

int first_broken_entry(const Trial& trial) {
  const std::vector<double> flags = trial.finite.values();
  return static_cast<int>(std::ranges::find(flags, 0.0) - flags.begin());
}

std::string moment_of(const State& state) { return step_text(state.step() + 1, state.time()); }

State advanced(State state, Trial trial, double time) {
  StateAccess::advance(state, std::move(trial.packed), time);
  StateAccess::history(state) = std::move(trial.history);
  return state;
}

}  // namespace opflow
