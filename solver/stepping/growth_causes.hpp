// Trials that tell why a state has grown. Each throws a RunError if it finds a numerical cause, and else
// returns.
#pragma once

#include <opflow/solver/stepping/stability_limit.hpp>

namespace opflow {

/// An entry of the packed state that has grown by half.
struct Growth {
  int entry = 0;
  /// About how long that takes now.
  double steps = 0;
  /// The time for which it has been watched.
  double age = 0;
};

inline constexpr double kNoticedGrowth = 1.5;

/// For a fixed step that is past the limit of one of the state's own modes, or whose method amplifies it at
/// any step.
void blame_the_step(Dynamics& dynamics, StabilityLimit& limit, const State& state, double dt,
                    const Growth& growth);

/// For ripples that feed on themselves at the scale of the nodes, and that no source explains.
void blame_the_scheme(Dynamics& dynamics, const State& state, double dt, const Growth& growth);

/// Past its limit, a fixed step with a nonlinear source may settle on a false state, where nothing grows.
bool may_reach_false_state(Dynamics& dynamics);
/// `peaks` has the size that each entry has had.
void refuse_false_state(Dynamics& dynamics, const State& state, double dt, const std::vector<double>& peaks);

}  // namespace opflow
