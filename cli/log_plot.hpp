#pragma once

#include "log_formats.hpp"

namespace opflow::cli {

/// A line plot, with a legend for several columns. Values that are not finite, or on a logarithmic scale not
/// positive, leave gaps. Throws an InputError if a column has no point left.
std::string to_svg(const Answer& answer, bool log_scale);

}  // namespace opflow::cli
