#pragma once

#include <opflow/arrays/loop/nest.hpp>

namespace opflow::loop {

using Callees = std::map<std::string, const Nest*>;

/// Reductions become loops with accumulators, and calls become the statements of their callees.
Nest read_nest(std::string_view domain, std::string_view text, const Callees& callees, const Place& place);

/// Adds the requirements that keep a temporary from being read where it has no value, whatever the data are.
void require_written(Nest& nest);

}  // namespace opflow::loop
