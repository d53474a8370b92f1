#include <opflow/core/mesh/geometry.hpp>

#include <numeric>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/grids.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {

using namespace points;

namespace {

/// Exact for a curved element's measure, and close for its faces'.
struct Sampling {
  const Quadrature& volume_rule;
  const Quadrature& face_rule;
  CurvedMap volume;
  CurvedMap faces;
};

const Sampling& sampling(const Mesh& mesh) {
  static Memo<std::pair<int, int>, Sampling> built;
  const int d = mesh.dimension(), order = mesh.geometric_order();
  return built.get({d, order}, [&] {
    const Quadrature& rule = quadrature(d, d * (order - 1));
    const FaceGrid& faces = face_grid(reference_element(d, 1), 4 * order);
    return Sampling{rule, faces.rule, {d, order, rule.points}, {d, order, faces.barycentric}};
  });
}

}  // namespace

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

std::array<Point, 4> corners_of(const Mesh& mesh, std::int64_t element) {
  std::array<Point, 4> corners{};
  for (int k = 0; k <= mesh.dimension(); ++k) corners[k] = mesh.vertex(element, k);
  return corners;
}

ElementGeometry element_geometry(const Mesh& mesh, std::int64_t element) {
  const int dimension = mesh.dimension();
  ElementGeometry geometry = simplex_geometry(dimension, corners_of(mesh, element));
  if (element >= mesh.curved_count()) return geometry;

  const auto& [volume_rule, face_rule, volume, faces] = sampling(mesh);
  const std::span<const Point> nodes = mesh.curved_nodes(element);
  geometry.measure = 0;
  geometry.face_measures = {};
  for (int i = 0; i < volume.size(); ++i)
    geometry.measure += volume_rule.weights[i] * volume.at(nodes, i).measure;
  for (int i = 0, count = face_rule.points.rows; i < faces.size(); ++i)
    geometry.face_measures[i / count] +=
        face_rule.weights[i % count] * length(faces.at(nodes, i).face_vector(dimension, i / count));
  return geometry;
}

double inradius(const Mesh& mesh, std::int64_t element) {
  const int dimension = mesh.dimension();
  if (element >= mesh.curved_count()) {
    const ElementGeometry geometry = element_geometry(mesh, element);
    return dimension * geometry.measure /
           std::reduce(geometry.face_measures.begin(), geometry.face_measures.end());
  }
  double least = HUGE_VAL;
  const CurvedMap& faces = sampling(mesh).faces;
  for (int i = 0; i < faces.size(); ++i) {
    const MapSample sample = faces.at(mesh.curved_nodes(element), i);
    double surface = 0;
    for (int face = 0; face <= dimension; ++face) surface += length(sample.face_vector(dimension, face));
    least = std::min(least, dimension * sample.measure / surface);
  }
  return least;
}

Point nearest_to_zero(const Mesh& mesh) {
  Bounds own, all;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    for (int corner = 0; corner <= mesh.dimension(); ++corner) own.include(mesh.vertex(e, corner));
  for (const Bounds& part : mesh.communicator().all_gather(own))
    if (part.lower <= part.upper) all.include(part);  // A rank may have no elements.
  Point nearest{};
  for (int axis = 0; axis < mesh.dimension(); ++axis)
    nearest[axis] = std::clamp(0.0, all.lower[axis], all.upper[axis]);
  return nearest;
}

}  // namespace opflow
