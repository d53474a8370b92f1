#pragma once

#include <span>

#include <opflow/core/mesh/box_tree.hpp>
#include <opflow/potentials/panel.hpp>

namespace opflow::potentials {

/// Finds the panels near a point. It is fast if their list goes along the curves.
class PanelTree {
 public:
  /// A panel is near all points within `reach` times its size of one of its nodes.
  PanelTree(std::span<const Panel> panels, double reach);

  /// Those, and all with a node within `radius`, in order.
  std::vector<int> near(Planar point, double radius = 0) const;

 private:
  std::span<const Panel> panels_;
  double reach_;
  BoxTree boxes_;
};

}  // namespace opflow::potentials
