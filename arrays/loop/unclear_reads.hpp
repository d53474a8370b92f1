// Outside a `for` block, a line can be read as a step of a loop, or as acting on whole arrays at once.
#pragma once

#include <opflow/arrays/loop/listing.hpp>

namespace opflow::loop {

/// Refuses a read of entries that other iterations change, if the two readings differ and the text fits both.
/// The extents are known. `starts` has the first statement of each line.
void refuse_unclear_reads(Nest& nest, const std::vector<Line>& lines, const std::vector<std::size_t>& starts);

}  // namespace opflow::loop
