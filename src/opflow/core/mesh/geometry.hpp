// The affine geometry of a straight element.
#pragma once

#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

struct ElementGeometry {
  double measure;
  /// [k][axis]: the derivative of reference coordinate k along a physical axis.
  std::array<Point, 3> metric;
  /// Outward unit normals.
  std::array<Point, 4> normals;
  /// A face of a segment has measure 1.
  std::array<double, 4> face_measures;
};

ElementGeometry element_geometry(const Mesh& mesh, std::int64_t element);

}  // namespace opflow
