#include <opflow/core/mesh/geometry.hpp>

#include <numeric>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/grids.hpp>
#include <opflow/core/mesh/curved.hpp>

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
  static Memo<std::pair<ElementShape, int>, Sampling> built;
  const ElementShape shape = mesh.shape();
  const int order = mesh.geometric_order();
  return built.get({shape, order}, [&] {
    const Quadrature& rule = quadrature(shape, shape.jacobian_degree(order));
    const FaceGrid& faces = face_grid(reference_element(shape, 1), 4 * order);
    return Sampling{rule, faces.rule, {shape, order, rule.points}, {shape, order, faces.points}};
  });
}

}  // namespace

ElementGeometry affine_geometry(const Corners& corners) {
  const ElementShape shape = corners.shape;
  const int dimension = shape.dimension();
  const Tangents tangents = corners.tangents();
  ElementGeometry geometry{tangents.determinant() * shape.measure(), tangents.metric(dimension), {}, {}};
  for (int face = 0; face < shape.faces(); ++face) {
    const Point gradient = depth_gradient(shape, face, geometry.metric);
    const double steepness = length(gradient);
    for (int axis = 0; axis < dimension; ++axis) geometry.normals[face][axis] = -gradient[axis] / steepness;
    geometry.face_measures[face] =
        dimension == 1 ? 1 : shape.height_ratio(face) * std::abs(geometry.measure) * steepness;
  }
  return geometry;
}

ElementGeometry element_geometry(const Mesh& mesh, std::int64_t element) {
  ElementGeometry geometry = affine_geometry(corners_of(mesh, element));
  if (element >= mesh.curved_count()) return geometry;

  const auto& [volume_rule, face_rule, volume, faces] = sampling(mesh);
  const std::span<const Point> nodes = mesh.curved_nodes(element);
  geometry.measure = 0;
  geometry.face_measures = {};
  for (int i = 0; i < volume.size(); ++i)
    geometry.measure += volume_rule.weights[i] * volume.at(nodes, i).measure;
  for (int i = 0, count = face_rule.points.rows; i < faces.size(); ++i)
    geometry.face_measures[i / count] +=
        face_rule.weights[i % count] * length(faces.at(nodes, i).face_vector(i / count));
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
    for (int face = 0; face < mesh.faces_per_element(); ++face) surface += length(sample.face_vector(face));
    least = std::min(least, dimension * sample.measure / surface);
  }
  return least;
}

Point nearest_to_zero(const Mesh& mesh) {
  Bounds own, all;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) own.include(corners_of(mesh, e).bounds());
  for (const Bounds& part : mesh.communicator().all_gather(own))
    if (part.lower <= part.upper) all.include(part);  // A rank may have no elements.
  Point nearest{};
  for (int axis = 0; axis < mesh.dimension(); ++axis)
    nearest[axis] = std::clamp(0.0, all.lower[axis], all.upper[axis]);
  return nearest;
}

}  // namespace opflow
