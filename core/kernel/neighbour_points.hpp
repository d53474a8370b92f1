#pragma once

#include <opflow/core/kernel/array.hpp>

namespace opflow::kernel {

/// [neighbour's face * orientations + orientation][i]
using NeighbourPoints = std::vector<std::vector<int>>;

/// The extent of a trace of a value that has the given one.
constexpr Extent trace_extent(Extent stored) {
  return stored == Extent::Node ? Extent::FaceNode : stored | Extent::Face;
}

/// The point of the neighbour's array that lies at point i of a face of this side's trace. With orientation 0
/// these are an element's own points on that face. Built once and shared.
const NeighbourPoints& neighbour_points(Extent stored, const ReferenceElement& element);

}  // namespace opflow::kernel
