#pragma once

#include <opflow/core/loop/domain.hpp>
#include <opflow/core/loop/listing.hpp>
#include <opflow/core/loop/read.hpp>

namespace opflow::loop {

/// Finds out which names are parameters and which are variables, lists both in `nest`, and makes a load of
/// each use of a variable. Each argument of a call gets its keyword.
void resolve_names(Listing& listing, const IndexDomain& domain, const Callees& callees, Nest& nest);

}  // namespace opflow::loop
