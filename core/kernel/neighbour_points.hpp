#pragma once

#include <opflow/core/element/neighbours.hpp>
#include <opflow/core/kernel/array.hpp>

namespace opflow::kernel {

/// The extent of a trace of a value that has the given one.
constexpr Extent trace_extent(Extent stored) {
  return stored == Extent::Node ? Extent::FaceNode : stored | Extent::Face;
}

/// The point of the neighbour's array that lies at point i of a face of this side's trace. Between elements
/// of one shape, orientation 0 gives an element's own points on that face. Built once and shared.
const MeetingPoints& neighbour_points(Extent stored, const ReferenceElement& own,
                                      const ReferenceElement& neighbour);

}  // namespace opflow::kernel
