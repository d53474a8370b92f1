#pragma once

#include <optional>

#include <opflow/core/element/matrix.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

struct Location {
  /// The element's, since it may be on another rank.
  std::int64_t original_index;
  /// One row.
  Matrix barycentric;
};

/// Collective. Where a point is in the mesh, if it is. Of several elements that touch it, this gives the
/// first in the mesh's file. A point on a curved boundary is found although the mesh only comes close to
/// that.
std::optional<Location> locate(const Mesh& mesh, const Point& point);

}  // namespace opflow
