#include <opflow/core/mesh/geometry.hpp>

#include <opflow/core/mesh/points.hpp>

namespace opflow {

using namespace points;

ElementGeometry simplex_geometry(int dimension, const std::array<Point, 4>& corners) {
  const Tangents tangents(dimension, corners);
  const double determinant = tangents.determinant();
  ElementGeometry geometry{.measure = determinant * reference_measure(dimension)};

  // A barycentric coordinate grows from 0 on its face to 1 at its vertex, so its gradient points inward
  // and is one over the height long.
  std::array<Point, 4> gradients{};
  for (int k = 0; k < dimension; ++k) {
    geometry.metric[k] = 1 / determinant * cross(tangents.along[(k + 1) % 3], tangents.along[(k + 2) % 3]);
    gradients[k + 1] = geometry.metric[k];
    gradients[0] = gradients[0] - geometry.metric[k];
  }
  for (int face = 0; face <= dimension; ++face) {
    const double steepness = length(gradients[face]);
    for (int axis = 0; axis < dimension; ++axis)
      geometry.normals[face][axis] = -gradients[face][axis] / steepness;
    geometry.face_measures[face] = dimension == 1 ? 1 : dimension * std::abs(geometry.measure) * steepness;
  }
  return geometry;
}

ElementGeometry element_geometry(const Mesh& mesh, std::int64_t element) {
  const int dimension = mesh.dimension();
  std::array<Point, 4> corners{};
  for (int k = 0; k <= dimension; ++k) corners[k] = mesh.vertex(element, k);
  return simplex_geometry(dimension, corners);
}

}  // namespace opflow
