#include <opflow/potentials/panel_tree.hpp>

#include <algorithm>

#include <opflow/core/base/mapped.hpp>

namespace opflow::potentials {
namespace {

points::Bounds box_around(std::span<const Planar> nodes, double margin) {
  points::Bounds box;
  for (const Planar node : nodes) box.include(Point{node.real(), node.imag()});
  return box.widened(margin);
}

}  // namespace

PanelTree::PanelTree(std::span<const Panel> panels, double reach)
    : panels_(panels), reach_(reach), boxes_(mapped(panels, [&](const Panel& panel) {
        return box_around(panel.position, reach * panel.size);
      })) {}

std::vector<int> PanelTree::near(Planar point, double radius) const {
  const points::Bounds around = box_around({&point, 1}, radius);
  const auto is_near = [&](const points::Bounds& box) { return box.meets(around); };
  std::vector<int> found;
  boxes_.for_each(is_near, [&](std::size_t i) {
    if (panels_[i].node_distance(point) < std::max(radius, reach_ * panels_[i].size))
      found.push_back(static_cast<int>(i));
  });
  return found;
}

}  // namespace opflow::potentials
