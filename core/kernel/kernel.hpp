#pragma once

#include <set>

#include <opflow/core/kernel/graph.hpp>

namespace opflow::kernel {

/// The work of one instruction: values computed at every point of one extent, then stored or reduced.
/// It names nothing outside itself, so equal work is an equal kernel.
struct Kernel {
  struct Output {
    ArrayType type;
    /// One for each component.
    std::vector<Id> values;
    std::optional<Function> reduction;

    bool operator==(const Output&) const = default;
  };

  /// Its arrays are all inputs, and traces read nothing but parts of them.
  Graph graph;
  Extent extent = Extent::Node;
  std::vector<Id> inputs;
  std::vector<Output> outputs;
  /// If not 0, it runs on so many points and not on the mesh.
  std::int32_t elements = 0;
  /// If set, the outputs matter only at these of the rank's elements.
  std::optional<std::set<std::int64_t>> only_at = {};
  /// Whether the time to build it matters more than its speed.
  bool seldom = false;

  bool operator==(const Kernel&) const = default;
  std::vector<Id> roots() const;
  /// Whether any element from `first` up to `end` matters.
  bool is_needed(std::int64_t first, std::int64_t end) const {
    return !only_at || only_at->lower_bound(first) != only_at->lower_bound(end);
  }

  /// Whether a block's curved elements have to do something else than its straight ones.
  bool tells_curved_apart(int block) const;
  /// The kernel for one group, and so for one shape: backends take no other. It has the same inputs and
  /// outputs.
  Kernel for_group(int block, bool curved, const ReferenceElement& element) const;
  /// For each input, whether it is read only at the point being written, so that an output may replace it.
  std::vector<bool> overwritable() const;
};

}  // namespace opflow::kernel
