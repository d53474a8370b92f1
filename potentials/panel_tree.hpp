#pragma once

#include <span>

#include <opflow/potentials/panel.hpp>

namespace opflow::potentials {

/// Finds the panels near a point. Boxes bound halves of the list, so it is fast if that goes along the
/// curves.
class PanelTree {
 public:
  /// A panel is near all points within `reach` times its size of one of its nodes.
  PanelTree(std::span<const Panel> panels, double reach);

  /// Those, and all with a node within `radius`, in order.
  std::vector<int> near(Planar point, double radius = 0) const;

 private:
  struct Bounds {
    Planar low;
    Planar high;

    Bounds joined(const Bounds& other) const;
    bool is_within(double radius, Planar point) const;
  };

  /// A branch has the panels from `begin` to `end`. Its two halves are 2 * branch and the next.
  Bounds build(int branch, int begin, int end);
  void search(int branch, int begin, int end, Planar point, double radius, std::vector<int>& found) const;

  std::span<const Panel> panels_;
  double reach_;
  std::vector<Bounds> bounds_;
};

}  // namespace opflow::potentials
