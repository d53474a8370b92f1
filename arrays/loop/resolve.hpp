#pragma once

#include <opflow/arrays/loop/domain.hpp>
#include <opflow/arrays/loop/listing.hpp>
#include <opflow/arrays/loop/read.hpp>

namespace opflow::loop {

/// Finds out which names are parameters and which are variables, lists both in `nest`, and makes a load of
/// each use of a variable. Each argument of a call gets its keyword.
void resolve_names(Listing& listing, const IndexDomain& domain, const Callees& callees, Nest& nest);

}  // namespace opflow::loop
