// From the lines of a kernel's text to their order and their loops.
#pragma once

#include <opflow/core/loop/listing.hpp>

namespace opflow::loop {

/// Moves each line behind those that its `after` names. Otherwise lines that use one variable keep their
/// order.
void sort_lines(std::vector<Line>& lines);

/// Adds to each line's loops the indices that it needs beyond its `for` blocks. Neighbours share what they
/// can.
void nest_lines(std::vector<Line>& lines, const Names& indices, Nest& nest);

/// Ends a shared loop early where a line would else touch an entry just before an earlier line writes it.
/// `starts` has the first statement of each line. Loops up to `last_block` are `for` blocks.
void separate_loops(Nest& nest, const std::vector<std::size_t>& starts, int last_block);

}  // namespace opflow::loop
