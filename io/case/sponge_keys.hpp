#pragma once

#include <opflow/io/case/type_checks.hpp>

namespace opflow {

/// Adds the layers of the keys boundary.NAME.sponge to a law that is otherwise complete.
void read_sponges(const Entry& root, TypeChecks& checked, ConservationLaw& law);

}  // namespace opflow
