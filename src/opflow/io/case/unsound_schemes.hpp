#pragma once

#include <opflow/io/case/definitions.hpp>

namespace opflow {

/// Warns of what is allowed, and yet almost surely gives a wrong answer. `law` has its implicit terms too.
void warn_of_unsound_schemes(const Entry& root, Definitions& definitions, const ConservationLaw& law,
                             int order);

}  // namespace opflow
