// Numbering for locality.
#pragma once

#include <opflow/core/mesh/description.hpp>

namespace opflow {

/// Sorts the elements along a Hilbert curve, so that any run of them is compact, and returns where each
/// came from. Elements that share a bounding box, as those of one cell of a Box do, stay together.
std::vector<std::int32_t> sort_elements(MeshDescription& mesh);

/// Numbers the vertices as the elements first use them, the unused ones last. Returns how many are used.
std::int32_t sort_vertices(MeshDescription& mesh);

}  // namespace opflow
