// From a kernel's text to its nest.
#pragma once

#include <opflow/arrays/loop/domain.hpp>
#include <opflow/arrays/loop/listing.hpp>

namespace opflow::loop {

using Callees = std::map<std::string, const Nest*>;

/// Reductions become loops with accumulators, and calls become the statements of their callees.
Nest read_nest(std::string_view domain, std::string_view text, const Callees& callees, const Place& place);

// The passes, in their order.

/// Finds out which names are parameters and which are variables, lists both in `nest`, and makes a load of
/// each use of a variable. Each argument of a call gets its keyword.
void resolve_names(Listing& listing, const IndexDomain& domain, const Callees& callees, Nest& nest);
/// Moves each line behind those that its `after` names. Otherwise lines that use one variable keep their
/// order.
void sort_lines(std::vector<Line>& lines);
/// Adds to each line's loops the indices that it needs beyond its `for` blocks. Neighbours share what they
/// can.
void nest_lines(std::vector<Line>& lines, const Names& indices, Nest& nest);
/// Ends a shared loop early where a line would else touch an entry just before an earlier line writes it.
/// Refuses one in which a line would read entries that a later line has written, since only a `for` block or
/// a barrier can tell whether that is meant.
void settle_shared_loops(Nest& nest, const std::vector<Line>& lines);
/// Adds the requirements that keep a temporary from being read where it has no value, whatever the data are.
void require_written(Nest& nest);
/// Refuses a read of entries that other iterations change, if the two readings differ and the text fits both.
void refuse_unclear_reads(Nest& nest, const std::vector<Line>& lines);

}  // namespace opflow::loop
