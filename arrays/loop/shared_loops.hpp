// Lines share loops that the text does not ask for. That must not change what they seem to compute.
#pragma once

#include <opflow/arrays/loop/listing.hpp>

namespace opflow::loop {

/// Ends a shared loop early where a line would else touch an entry just before an earlier line writes it.
/// Refuses one in which a line would read entries that a later line has written, since only a `for` block or
/// a barrier can tell whether that is meant. `starts` has the first statement of each line.
void settle_shared_loops(Nest& nest, const std::vector<Line>& lines, const std::vector<std::size_t>& starts);

}  // namespace opflow::loop
