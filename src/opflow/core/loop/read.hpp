#pragma once

#include <opflow/core/loop/nest.hpp>

namespace opflow::loop {

using Callees = std::map<std::string, const Nest*>;

/// Reductions become loops with accumulators, and calls become the statements of their callees.
Nest read_nest(std::string_view domain, std::string_view text, const Callees& callees, const Place& place);

}  // namespace opflow::loop
