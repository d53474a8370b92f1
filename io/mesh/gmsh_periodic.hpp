#pragma once

#include <opflow/io/mesh/gmsh.hpp>
#include <opflow/io/mesh/tag_index.hpp>

namespace opflow {

/// Pairs the vertices of the file's periodic sides: as it lists them, and by their map where it does not, as
/// for a transfinite surface. `mesh` has its elements and named faces already.
void add_periodic_sides(const GmshFile& file, const TagIndex& index, MeshDescription& mesh);

}  // namespace opflow
