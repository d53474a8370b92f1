// The geometry of an element as a whole.
#pragma once

#include <opflow/core/mesh/corners.hpp>

namespace opflow {

/// The entries beyond the shape's faces are zero.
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

/// A curved element has its true measures, and the metric and normals that affine_geometry() gives it.
ElementGeometry element_geometry(const Mesh& mesh, std::int64_t element);
/// Only the measure, which costs less.
double element_measure(const Mesh& mesh, std::int64_t element);

/// The same for an affine element with these corners. If it is negatively oriented, so is its measure.
/// Where the corners carry noise, the faces still close exactly, and agree with those of the neighbours.
ElementGeometry affine_geometry(const Corners& corners);

/// Whether a face is affine. The elements on both sides agree, and all faces of an affine element are.
bool is_flat(const Mesh& mesh, std::int64_t element, int face);

/// The dimension times the measure over the surface, which is the inradius if one sphere touches all faces.
/// Of a curved element, it is the least among those of the affine elements that are tangent to it.
double inradius(const Mesh& mesh, std::int64_t element);

/// Collective. The point nearest to 0 in the box around all parts' vertices.
Point nearest_to_zero(const Mesh& mesh);

}  // namespace opflow
