// What each sweep over an element's lines computes, and what it leaves at the nodes for the next.
#pragma once

#include <set>

#include <opflow/backends/opencl/axis_products.hpp>
#include <opflow/backends/opencl/levels.hpp>

namespace opflow::opencl {

/// Over all lines along one axis.
struct LineSweep {
  int axis;
  std::vector<Id> products;
  /// All that the rest of the kernel needs of these products and of the earlier sweeps'.
  std::vector<Id> results;
};

/// Some of a level's products along axes. A *slot* holds a value at every node.
struct LinePass {
  /// Computed once at each node, since several sweeps read them.
  std::vector<Id> staged;
  /// The last is along the last axis.
  std::vector<LineSweep> sweeps;
  /// A value takes over the slot of one that no later sweep reads.
  std::map<Id, int> slots = {};
  int slot_count = 0;
};

/// What a pass may stage.
struct Staging {
  /// Whether the members of a team share an element. Each then keeps the last sweep's results in registers.
  bool in_team = false;
  /// Arrays that several sweeps read.
  bool inputs = false;
  /// Divisions, roots and such: those that the volume needs, and those that only faces do.
  bool slow = false;
  bool slow_on_faces = false;
  /// Other formulas that several sweeps share, if they are long.
  bool costly = false;
  int most_slots = std::numeric_limits<int>::max();
};

/// The passes of each level. It stages less, and then takes more passes, until the slots suffice.
std::vector<std::vector<LinePass>> schedule_lines(const FactoredKernel& kernel, const KernelJob& job,
                                                  const std::vector<Level>& levels, const Staging& staging);

/// The operands of products that have columns on `extent`, each once.
std::vector<Id> operands_on(Extent extent, const kernel::Graph& graph, const std::vector<Id>& products);
/// The interior or the exterior traces that face values read.
std::vector<Id> traces_under(Kind kind, const kernel::Graph& graph, const std::vector<Id>& on_faces);

}  // namespace opflow::opencl
