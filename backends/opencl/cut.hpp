// The fewest values that one piece of pointwise code has to hand to another.
#pragma once

#include <set>

#include <opflow/core/kernel/graph.hpp>

namespace opflow::opencl {

struct CutProblem {
  /// Ascending, with the sources and the sinks.
  std::vector<kernel::Id> values;
  std::set<kernel::Id> sources;
  /// The values that the other piece reads.
  std::set<kernel::Id> sinks;
  /// Those that cannot be handed over. No source is among them.
  std::set<kernel::Id> barred = {};
};

/// Of several smallest cuts, the one that leaves the least or the most to be computed after it.
enum class Nearest : bool { Sinks, Sources };

/// The fewest values that every path from a source to a sink passes through, ascending.
std::vector<kernel::Id> smallest_cut(const kernel::Graph& graph, const CutProblem& problem, Nearest nearest);

}  // namespace opflow::opencl
