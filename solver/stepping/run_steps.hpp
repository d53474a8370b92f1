// The loop of steps behind Stepper::advance().
#pragma once

#include <opflow/solver/law_watch.hpp>
#include <opflow/solver/stepping/history_owner.hpp>
#include <opflow/solver/stepping/shock_switch.hpp>

namespace opflow {

inline constexpr const char* kChangeHint = "advance to that time, make the change, and advance again";

/// All that steps the states of one discretization and one list of fields.
struct Programs {
  /// `arguments` must outlive this.
  Programs(const Scheme& scheme, const State& state, const Fields& arguments);

  bool fit(const State& state) const;
  /// That which steps from `state`, as far as is known without a look at its values.
  const StepProgram& first_for(const State& state);
  /// Follows a change of `arguments` that keeps their types.
  void set_arguments(const Fields& changed);

  const Fields& arguments;
  StepProgram smooth;
  LawWatch law_watch;
  HistoryOwner owner;
  /// Empty unless shocks are to be captured.
  std::optional<ShockSwitch> shocks;
  /// Since the last run.
  bool has_new_arguments = false;
  /// On automatic and adaptive steps, beside what the solution needs. It may be empty.
  Timeline::Bound step_bound;
};

/// Calls the observers, but for their on_end.
RunReport run_steps(Programs& programs, State& state, const Until& until,
                    const std::vector<Observer>& observers);

}  // namespace opflow
