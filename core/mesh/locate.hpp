#pragma once

#include <opflow/core/element/shape.hpp>
#include <opflow/core/mesh/box_tree.hpp>

namespace opflow {

struct Location {
  /// Absent if another rank has it.
  std::optional<std::int64_t> element;
  ReferenceCoordinates at;
};

/// Finds points in a mesh, each in a time that grows with the logarithm of its size.
class Locator {
 public:
  explicit Locator(Mesh mesh);

  /// Collective. Where a point is in the mesh, if it is. Of several elements that touch it, this gives the
  /// first in the mesh's file. A point on a curved boundary is found although the mesh only comes close to
  /// that.
  std::optional<Location> find(const Point& point) const;
  /// The same for many points, with one message between ranks.
  std::vector<std::optional<Location>> find_all(std::span<const Point> points) const;

 private:
  Mesh mesh_;
  /// Around runs of consecutive elements.
  BoxTree runs_;
};

}  // namespace opflow
