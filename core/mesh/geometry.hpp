// The geometry of an element as a whole.
#pragma once

#include <opflow/core/mesh/corners.hpp>

namespace opflow {

struct ElementGeometry {
  double measure;
  points::Metric metric;
  /// Outward unit normals.
  std::array<Point, kMaxFaces> normals;
  /// A face of a segment has measure 1.
  std::array<double, kMaxFaces> face_measures;
};

/// The gradient of ElementShape::depth(). It points inward, and is one over the height long.
inline Point depth_gradient(ElementShape shape, int face, const points::Metric& metric) {
  const auto along = [&](int axis) {
    return shape.depth(face, {metric[0][axis], metric[1][axis], metric[2][axis]}, 0);
  };
  return {along(0), along(1), along(2)};
}

/// A curved element has its true measures, and the metric and normals of the straight one on its corners.
ElementGeometry element_geometry(const Mesh& mesh, std::int64_t element);

/// The same for the affine element on these corners. If it is negatively oriented, so is its measure.
ElementGeometry affine_geometry(const Corners& corners);

/// Of a curved element, the least among those of the straight elements that touch it.
double inradius(const Mesh& mesh, std::int64_t element);

/// Collective. The point nearest to 0 in the box around all parts' vertices.
Point nearest_to_zero(const Mesh& mesh);

}  // namespace opflow
