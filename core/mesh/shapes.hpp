// Checks and repairs that look at one element at a time.
#pragma once

#include <opflow/core/mesh/description.hpp>

namespace opflow {

/// Zeroes the coordinates beyond the dimension. Refuses a mesh in which they vary.
void flatten(MeshDescription& mesh);

/// Moves the curved nodes at the corners exactly to their vertices. Refuses any that are far from there.
void pin_corners(MeshDescription& mesh);

/// Turns negatively oriented elements over. Refuses flat ones.
void orient(MeshDescription& mesh);

/// Moves the nodes that are nearly where a straight element would have them to that place. If all are,
/// lowers the geometric order to 1.
void straighten(MeshDescription& mesh);

/// An element's share of the curved nodes.
std::span<const Point> nodes_of(const MeshDescription& mesh, std::int64_t element);

/// The measure of oriented elements. Refuses a curved one whose Jacobian is not positive throughout.
double total_measure(const MeshDescription& mesh);

}  // namespace opflow
