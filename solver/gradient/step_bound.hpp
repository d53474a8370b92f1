// Automatic and adaptive steps are chosen for the solution. The gradient needs them to suit its changes too,
// and a solution that is at rest, as at the start of an inversion, tells nothing of those.
#pragma once

#include <complex>

#include <opflow/solver/gradient/gradient.hpp>
#include <opflow/solver/stepping/timeline.hpp>

namespace opflow {

/// An adaptive step stays stable, also for modes that the solution does not excite.
StepSize stable_for_changes(StepSize size);

/// Steps resolve the run as a whole, the formulas of t in `terms`, and a mode of the sources with this `rate`
/// unless that fades. They do so whatever the amplitudes are now.
Timeline::Bound bound_for_changes(const NamedExprs& terms, std::complex<double> rate, const Until& until,
                                  const State& start, Fields arguments,
                                  const std::vector<std::string>& controls);

}  // namespace opflow
