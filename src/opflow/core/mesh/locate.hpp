#pragma once

#include <optional>

#include <opflow/core/element/matrix.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {

struct Location {
  /// Absent if another rank has it.
  std::optional<std::int64_t> element;
  /// One row.
  Matrix barycentric;
};

/// Finds points in a mesh, each in a time that grows with the logarithm of its size.
class Locator {
 public:
  explicit Locator(Mesh mesh);

  /// Collective. Where a point is in the mesh, if it is. Of several elements that touch it, this gives the
  /// first in the mesh's file. A point on a curved boundary is found although the mesh only comes close to
  /// that.
  std::optional<Location> find(const Point& point) const;

 private:
  std::vector<std::int64_t> elements_near(const Point& point) const;

  Mesh mesh_;
  /// A tree of boxes, from the root's level down. Each holds a run of those below it, or of elements, which
  /// lie close together since they follow a space-filling curve.
  std::vector<std::vector<points::Bounds>> levels_;
};

}  // namespace opflow
