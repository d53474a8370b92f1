#pragma once

#include <opflow/core/mesh/curved.hpp>

namespace opflow {

/// Where the elements of one shape have a fixed table of points, be they curved or straight.
class Positions {
 public:
  /// `mesh` must outlive this.
  Positions(const Mesh& mesh, ElementShape shape, Matrix points);

  std::vector<Point> in(std::int64_t element) const;

 private:
  const Mesh& mesh_;
  Matrix points_;
  /// Absent if no element of the shape is curved.
  std::optional<CurvedMap> map_;
};

}  // namespace opflow
