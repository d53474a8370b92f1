#pragma once

#include <opflow/io/case/case_impl.hpp>

namespace opflow {

/// Collective. Refuses an interval between files that is out of all proportion to the steps from `start`.
void check_output_intervals(const Case::Impl& problem, Stepper& stepper, const State& start);

}  // namespace opflow
