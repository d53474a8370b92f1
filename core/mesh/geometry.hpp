// The geometry of an element as a whole.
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

std::array<Point, 4> corners_of(const Mesh& mesh, std::int64_t element);

/// A curved element has its true measures, and the metric and normals of the straight one on its corners.
ElementGeometry element_geometry(const Mesh& mesh, std::int64_t element);

/// The same for any simplex with these first dimension + 1 corners. If it is negatively oriented, so is
/// its measure.
ElementGeometry simplex_geometry(int dimension, const std::array<Point, 4>& corners);

/// Of a curved element, the least among those of the straight elements that touch it.
double inradius(const Mesh& mesh, std::int64_t element);

/// Collective. The point nearest to 0 in the box around all parts' vertices.
Point nearest_to_zero(const Mesh& mesh);

}  // namespace opflow
