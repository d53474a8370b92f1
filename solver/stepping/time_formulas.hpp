#pragma once

#include <set>

#include <opflow/core/kernel/graph.hpp>
#include <opflow/core/kernel/interval.hpp>
#include <opflow/solver/lookup_table.hpp>
#include <opflow/solver/state.hpp>

namespace opflow {

/// The pointwise formulas of t in an operator, as scalar values.
struct TimeFormulas {
  kernel::Graph graph;
  std::vector<kernel::Id> roots;
  /// For each input but t: the range of each of its entries over the mesh. A number's is a point.
  std::map<std::string, std::vector<kernel::Interval>> ranges;
  /// The arguments that those depend on.
  std::set<std::string> arguments;
  /// The tables that follow the time, each with the root that it is looked up by.
  std::vector<std::pair<kernel::Id, const LookupTable*>> tables;
};

/// What is not pointwise, such as a coordinate, a region or a field, becomes an input. Its range is measured
/// only if it decides when something happens, and not merely how strongly.
TimeFormulas time_formulas(const NamedExprs& rates, const State& state, const Fields& arguments);

}  // namespace opflow
