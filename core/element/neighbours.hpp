// Which points meet across a face. Two shapes may number the nodes of a face differently, so this depends on
// both sides.
#pragma once

#include <opflow/core/element/reference_element.hpp>

namespace opflow {

/// [neighbour's face * neighbour.orientations + orientation][i]: the neighbour's point at point i of this
/// side's face, for as many points as this side's faces have with their padding. A row that cannot occur
/// holds points of that face too.
using MeetingPoints = std::vector<std::vector<int>>;

/// Among the neighbour's nodes.
MeetingPoints meeting_nodes(const ReferenceElement& own, const ReferenceElement& neighbour);
/// Among the nodes of all its faces, face by face.
MeetingPoints meeting_face_nodes(const ReferenceElement& own, const ReferenceElement& neighbour);
/// Among the points of its face grid of this degree.
MeetingPoints meeting_grid_points(const ReferenceElement& own, const ReferenceElement& neighbour, int degree);

}  // namespace opflow
