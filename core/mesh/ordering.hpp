// Numbering for locality.
#pragma once

#include <opflow/core/mesh/description.hpp>

namespace opflow {

struct ElementOrder {
  /// Where each element came from.
  std::vector<std::int32_t> origins;
  std::int64_t curved = 0;
};

/// Puts the curved elements first, and sorts either kind along a Hilbert curve, so that any run of them is
/// compact. Elements that share a bounding box, as those of one cell of a Box do, stay together.
ElementOrder sort_elements(MeshDescription& mesh);

/// Numbers the vertices as the elements first use them, the unused ones last. Returns how many are used.
std::int32_t sort_vertices(MeshDescription& mesh);

}  // namespace opflow
