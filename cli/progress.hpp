#pragma once

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow::cli {

/// Draws a line on standard error, which should be a terminal, and erases it when the run ends.
Observer progress_bar(Until until);
/// Prints lines there instead, ever more rarely, so that a long job's file stays short.
Observer progress_lines(Until until);
/// One of those, for the backward sweep of a gradient.
std::function<void(std::int64_t done, std::int64_t steps)> backward_progress(bool as_bar);

}  // namespace opflow::cli
