#pragma once

#include <opflow/io/case/entry.hpp>
#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// Warns of keys that the rest of a valid case leaves without effect. `law` has its implicit terms too.
void warn_of_idle_keys(const Entry& root, const ConservationLaw& law);

}  // namespace opflow
