// Boundary faces that were probably not meant as boundaries.
#pragma once

#include <opflow/core/mesh/connectivity.hpp>
#include <opflow/core/mesh/mesh_data.hpp>

namespace opflow {

/// Links the unnamed boundary faces that coincide, and adds the other faces at which the mesh touches itself
/// to the seams. Refuses parts that overlap.
void close_seams(const MeshDescription& mesh, Connectivity& connectivity, MeshData& data);

/// Adds the periodic faces that have no partner to the seams.
void add_periodic_seams(const MeshDescription& mesh, std::span<const std::int32_t> faces, MeshData& data);

}  // namespace opflow
