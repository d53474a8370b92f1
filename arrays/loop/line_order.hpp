// From the lines of a kernel's text to their order and their loops.
#pragma once

#include <opflow/arrays/loop/listing.hpp>

namespace opflow::loop {

/// Moves each line behind those that its `after` names. Otherwise lines that use one variable keep their
/// order.
void sort_lines(std::vector<Line>& lines);

/// Adds to each line's loops the indices that it needs beyond its `for` blocks. Neighbours share what they
/// can.
void nest_lines(std::vector<Line>& lines, const Names& indices, Nest& nest);

}  // namespace opflow::loop
