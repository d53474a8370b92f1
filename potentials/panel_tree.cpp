#include <opflow/potentials/panel_tree.hpp>

#include <algorithm>

namespace opflow::potentials {

PanelTree::Bounds PanelTree::Bounds::joined(const Bounds& other) const {
  return {{std::min(low.real(), other.low.real()), std::min(low.imag(), other.low.imag())},
          {std::max(high.real(), other.high.real()), std::max(high.imag(), other.high.imag())}};
}

bool PanelTree::Bounds::is_within(double radius, Planar point) const {
  const Planar below = low - point, above = point - high;
  return std::max({below.real(), below.imag(), above.real(), above.imag()}) <= radius;
}

PanelTree::PanelTree(std::span<const Panel> panels, double reach)
    : panels_(panels), reach_(reach), bounds_(4 * panels.size()) {
  build(1, 0, static_cast<int>(panels.size()));
}

PanelTree::Bounds PanelTree::build(int branch, int begin, int end) {
  if (const int middle = (begin + end) / 2; middle > begin)
    return bounds_[branch] = build(2 * branch, begin, middle).joined(build(2 * branch + 1, middle, end));
  const Panel& panel = panels_[begin];
  const Planar margin = Planar(1, 1) * (reach_ * panel.size);
  Bounds bounds{panel.position[0], panel.position[0]};
  for (const Planar node : panel.position) bounds = bounds.joined({node - margin, node + margin});
  return bounds_[branch] = bounds;
}

void PanelTree::search(int branch, int begin, int end, Planar point, double radius,
                       std::vector<int>& found) const {
  if (!bounds_[branch].is_within(radius, point)) return;
  if (const int middle = (begin + end) / 2; middle > begin) {
    search(2 * branch, begin, middle, point, radius, found);
    search(2 * branch + 1, middle, end, point, radius, found);
  } else if (panels_[begin].node_distance(point) < std::max(radius, reach_ * panels_[begin].size)) {
    found.push_back(begin);
  }
}

std::vector<int> PanelTree::near(Planar point, double radius) const {
  std::vector<int> found;
  search(1, 0, static_cast<int>(panels_.size()), point, radius, found);
  return found;
}

}  // namespace opflow::potentials
