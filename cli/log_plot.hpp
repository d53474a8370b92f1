#pragma once

#include "log_formats.hpp"

namespace opflow::cli {

/// A line plot. Values that are not finite, or on a logarithmic scale not positive, leave gaps.
/// Throws an InputError if no point is left.
std::string to_svg(const Answer& answer, bool log_scale);

}  // namespace opflow::cli
