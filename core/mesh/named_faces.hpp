#pragma once

#include <opflow/core/mesh/connectivity.hpp>
#include <opflow/core/mesh/mesh_data.hpp>

namespace opflow {

/// Sorts the named faces into boundaries and interfaces, before any sides are glued.
void find_named_faces(const MeshDescription& mesh, const Connectivity& connectivity, MeshData& data);

/// Sorted, and without repeats.
Group tidied(Group group);

}  // namespace opflow
