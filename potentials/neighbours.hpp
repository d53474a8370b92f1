// For each target, the panels that are too near for their own rule, and the centres that it is reached from.
#pragma once

#include <cstdint>
#include <span>

#include <opflow/potentials/panel.hpp>

namespace opflow::potentials {

struct Neighbours {
  /// A pair is a target with one of its panels. These are each target's first, and then their number.
  std::vector<std::int32_t> first_pairs{0};
  /// By pair.
  std::vector<std::int32_t> targets;
  std::vector<std::int32_t> panels;

  /// By target: from its centre to it, for the limits from the interior and from the exterior. They are equal
  /// unless it lies on a curve, and zero if it is far enough to need no expansion.
  std::vector<std::array<Planar, 2>> shifts;
  /// By target: a distance within which all sources are on its panels.
  std::vector<double> cores;
};

/// For the panels' own nodes.
Neighbours find_neighbours(std::span<const Panel> panels);
Neighbours find_neighbours(std::span<const Panel> panels, std::span<const Planar> targets);

}  // namespace opflow::potentials
