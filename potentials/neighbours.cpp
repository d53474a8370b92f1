#include <opflow/potentials/neighbours.hpp>

#include <optional>

#include <opflow/potentials/panel_tree.hpp>

namespace opflow::potentials {
namespace {

/// How a target lies to the panel that is nearest to it.
struct Approach {
  const Panel* panel;
  Planar normal;
  /// Negative in the interior, and 0 on the curve.
  double distance;
};

/// Empty for a target outside all disks of expansion.
std::optional<Approach> approach(std::span<const Panel> panels, const std::vector<int>& near, Planar target) {
  std::optional<Approach> nearest;
  for (const int i : near) {
    const Panel& panel = panels[i];
    if (panel.node_distance(target) > 1.2 * panel.expansion_radius()) continue;
    const auto [position, normal] = panel.foot(target);
    const double distance = std::copysign(std::abs(target - position), ((target - position) / normal).real());
    if (!nearest || std::abs(distance) < std::abs(nearest->distance)) nearest = {&panel, normal, distance};
  }
  if (!nearest || std::abs(nearest->distance) >= nearest->panel->expansion_radius()) return std::nullopt;
  // The curve is known no better than this.
  if (std::abs(nearest->distance) <= nearest->panel->round_off() + tail(nearest->panel->position))
    nearest->distance = 0;
  return nearest;
}

void add_target(Neighbours& all, const std::vector<int>& panels, std::array<Planar, 2> shifts, double core) {
  all.targets.insert(all.targets.end(), panels.size(), static_cast<std::int32_t>(all.cores.size()));
  all.panels.insert(all.panels.end(), panels.begin(), panels.end());
  all.first_pairs.push_back(static_cast<std::int32_t>(all.panels.size()));
  all.shifts.push_back(shifts);
  all.cores.push_back(core);
}

/// Its centre is that of the disk which touches the curve at its foot.
void add_expanded(Neighbours& all, const PanelTree& tree, Planar target, const Approach& approach) {
  const auto& [panel, normal, distance] = approach;
  const double radius = panel->expansion_radius();
  const Planar from_interior = (distance + radius) * normal, from_exterior = (distance - radius) * normal;
  add_target(all, tree.near(target, kExpandedRadii * radius),
             {distance <= 0 ? from_interior : from_exterior, distance < 0 ? from_interior : from_exterior},
             radius);
}

}  // namespace

Neighbours find_neighbours(std::span<const Panel> panels) {
  const PanelTree tree(panels, kNearDistance);
  Neighbours all;
  for (const Panel& panel : panels)
    for (int node = 0; node < kPanelNodes; ++node)
      add_expanded(all, tree, panel.position[node], {&panel, panel.normal(node), 0});
  return all;
}

Neighbours find_neighbours(std::span<const Panel> panels, std::span<const Planar> targets) {
  const PanelTree tree(panels, kNearDistance);
  Neighbours all;
  for (const Planar target : targets) {
    const std::vector<int> near = tree.near(target);
    if (const std::optional<Approach> close = approach(panels, near, target))
      add_expanded(all, tree, target, *close);
    else
      add_target(all, near, {}, 0);
  }
  return all;
}

}  // namespace opflow::potentials
