// Whether a method lets one mode grow, by its stability region or by a trial, and the refusal that follows.
#pragma once

#include <opflow/solver/stepping/dynamics.hpp>

namespace opflow {

/// How far the method's stability region reaches towards `rate`. Growth that is real counts as an
/// oscillation.
double reach_towards(const Method& method, std::complex<double> rate);
/// One over the longest stable step, for a spectrum of which `mode` is the outermost part.
double limiting_rate(const Method& method, const Mode& mode);

/// Steps the state with and without a trace of the mode, and watches the two part.
bool amplifies(Dynamics& dynamics, const State& state, const Mode& mode, double dt, int steps);

/// Throws a RunError if the scheme is unstable at any step, and the run has `time_left` to show it.
void refuse_growing_scheme(Dynamics& dynamics, const State& state, const Mode& explicit_mode,
                           double time_left);

}  // namespace opflow
