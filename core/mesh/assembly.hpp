// The steps of assemble(), in its order.
#pragma once

#include <opflow/core/mesh/connectivity.hpp>
#include <opflow/core/mesh/mesh_data.hpp>

namespace opflow {

/// Zeroes the coordinates beyond the dimension, and notes the noise. Refuses a mesh in which they vary.
void flatten(Draft& mesh);

/// Moves the curved nodes at the corners exactly to their vertices. Refuses any that are far from there.
void pin_corners(Draft& mesh);

/// Finds the partner of each face of the named sides. Refuses sides that are no translates of each other.
void match_named_sides(Draft& mesh);
/// The default fix is to mesh them alike.
[[noreturn]] void refuse_named_sides(const Draft& mesh, const BoundaryPair& names, std::string_view cause,
                                     std::string_view fix = {});

/// Moves the nodes of sides that miss their partners by rounding, so that they are exact translates.
/// Otherwise what leaves through one side would not be what enters through the other.
void align_periodic_sides(Draft& mesh);

/// Turns negatively oriented elements over. Refuses flat ones.
void orient(Draft& mesh);
[[noreturn]] void refuse_flat_element(const Draft& mesh, std::int64_t element);

/// Moves the nodes that are nearly where a straight element would have them to that place. If all are,
/// lowers the geometric order to 1.
void straighten(Draft& mesh);

/// Puts each block's curved elements first, and sorts either kind along a Hilbert curve, so that any run of
/// them is compact. Elements that share a bounding box, as those of one cell of a Box do, stay together.
void sort_elements(Draft& mesh);

/// Numbers the vertices as the elements first use them, the unused ones last. Returns how many are used.
std::int32_t sort_vertices(Draft& mesh);

/// At order 1, gives the blocks with curved elements their nodes.
void add_corner_nodes(Draft& mesh);

/// The measure of oriented elements. Refuses a curved one whose Jacobian is not positive throughout.
double total_measure(const Draft& mesh);

/// Refuses a quadrilateral face that meets triangles, and an element that is twisted against its neighbours.
void check_misfits(const Draft& mesh, const Connectivity& connectivity);

/// Sorts the named faces into boundaries and interfaces, before any sides are glued.
void find_named_faces(const Draft& mesh, const Connectivity& connectivity, MeshData& data);

/// Returns the number of pairs that were not glued before. Refuses faces that cannot be.
std::int64_t glue_named_sides(const Draft& mesh, const NamedSides& sides, Connectivity& connectivity);

/// Adds the periodic faces that have no partner to the seams.
void add_periodic_seams(const Draft& mesh, const Connectivity& connectivity, MeshData& data);

/// Links the unnamed boundary faces that coincide, and adds the other faces at which the mesh touches itself
/// to the seams. Refuses parts that overlap.
void close_seams(const Draft& mesh, Connectivity& connectivity, MeshData& data);

/// Sorted, and without repeats.
Group tidied(Group group);

}  // namespace opflow
