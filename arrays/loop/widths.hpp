// How wide a kernel's numbers must be at one call, where its text and its arguments leave that open.
#pragma once

#include <opflow/arrays/loop/variable_types.hpp>

namespace opflow::loop {

/// By name, bounds on the magnitudes of indices, parameters, and whole numbers that are passed.
using Bounds = std::map<std::string, double>;

/// Marks the variables to which one iteration after another adds terms or factors.
void find_running_values(Nest& nest);

/// For a nest without transformations, so that those change no dtype. Arithmetic on arrays is in their
/// dtypes, and has no say.
Widths widths_for(const Nest& plain, const DTypes& given, const Bounds& bounds);

}  // namespace opflow::loop
