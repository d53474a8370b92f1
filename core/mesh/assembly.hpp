// The steps of assemble(), in its order.
#pragma once

#include <opflow/core/mesh/connectivity.hpp>
#include <opflow/core/mesh/mesh_data.hpp>

namespace opflow {

/// Zeroes the coordinates beyond the dimension. Refuses a mesh in which they vary.
void flatten(MeshDescription& mesh);

/// Moves the curved nodes at the corners exactly to their vertices. Refuses any that are far from there.
void pin_corners(MeshDescription& mesh);

/// Moves the nodes of sides that miss their partners by rounding, so that they are exact translates.
/// Otherwise what leaves through one side would not be what enters through the other.
void align_periodic_sides(MeshDescription& mesh);

/// Turns negatively oriented elements over. Refuses flat ones.
void orient(MeshDescription& mesh);

/// Moves the nodes that are nearly where a straight element would have them to that place. If all are,
/// lowers the geometric order to 1.
void straighten(MeshDescription& mesh);

/// Puts the curved elements first, and sorts either kind along a Hilbert curve, so that any run of them is
/// compact. Elements that share a bounding box, as those of one cell of a Box do, stay together.
/// Notes their original indices and how many are curved.
void sort_elements(MeshDescription& mesh, MeshData& data);

/// Numbers the vertices as the elements first use them, the unused ones last. Returns how many are used.
std::int32_t sort_vertices(MeshDescription& mesh);

/// The measure of oriented elements. Refuses a curved one whose Jacobian is not positive throughout.
double total_measure(const MeshDescription& mesh);

/// Sorts the named faces into boundaries and interfaces, before any sides are glued.
void find_named_faces(const MeshDescription& mesh, const Connectivity& connectivity, MeshData& data);

/// Adds the periodic faces that have no partner to the seams.
void add_periodic_seams(const MeshDescription& mesh, const Connectivity& connectivity, MeshData& data);

/// Links the unnamed boundary faces that coincide, and adds the other faces at which the mesh touches itself
/// to the seams. Refuses parts that overlap.
void close_seams(const MeshDescription& mesh, Connectivity& connectivity, MeshData& data);

/// Sorted, and without repeats.
Group tidied(Group group);

}  // namespace opflow
