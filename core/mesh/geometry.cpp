#include <opflow/core/mesh/geometry.hpp>

#include <numeric>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/quadrature.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/mesh_data.hpp>

namespace opflow {

using namespace points;

namespace {

/// A quadrature rule, with the map at its points.
struct SampledRule {
  const std::vector<double>& weights;
  CurvedMap map;
};

/// Exact for a curved element's measure, and close for its faces'.
struct Sampling {
  SampledRule volume;
  std::vector<SampledRule> faces;
  CurvedMap on_lattice;
};

SampledRule sample_face(ElementShape shape, int order, int face) {
  const Quadrature& rule = quadrature(shape.face(face), (shape.face(face).is_tensor() ? 3 : 4) * order);
  Matrix points(rule.points.rows, shape.vertices());
  for (int i = 0; i < points.rows; ++i)
    for (int k = 0; k < rule.points.columns; ++k) points(i, shape.face_vertex(face, k)) = rule.points(i, k);
  return {rule.weights, {shape, order, points}};
}

const Sampling& sampling(ElementShape shape, int order) {
  static Memo<std::pair<ElementShape, int>, Sampling> built;
  return built.get({shape, order}, [&] {
    const Quadrature& rule = quadrature(shape, shape.jacobian_degree(order));
    Sampling made{
        {rule.weights, {shape, order, rule.points}}, {}, {shape, order, lattice(shape, order).points}};
    for (int face = 0; face < shape.faces(); ++face) made.faces.push_back(sample_face(shape, order, face));
    return made;
  });
}

/// Threads that work through a block would otherwise queue at the memo's lock.
const Sampling& sampling(const Mesh& mesh, std::int64_t element) {
  thread_local std::pair<ElementShape, int> last_key;
  thread_local const Sampling* last = nullptr;
  if (const std::pair key(mesh.shape(element), mesh.geometric_order()); !last || key != last_key) {
    last = &sampling(key.first, key.second);
    last_key = key;
  }
  return *last;
}

double least_inradius(const CurvedMap& map, std::span<const Point> nodes) {
  double least = HUGE_VAL;
  for (int i = 0; i < map.size(); ++i) {
    const MapSample sample = map.at(nodes, i);
    double surface = 0;
    for (int face = 0; face < sample.shape.faces(); ++face) surface += length(sample.face_vector(face));
    least = std::min(least, sample.shape.dimension() * sample.measure / surface);
  }
  return least;
}

}  // namespace

ElementGeometry affine_geometry(const Corners& corners) {
  const ElementShape shape = corners.shape;
  const int dimension = shape.dimension();
  const Tangents tangents = corners.tangents();
  ElementGeometry geometry{tangents.determinant() * shape.measure(), tangents.metric(dimension), {}, {}};
  for (int face = 0; face < shape.faces(); ++face) {
    const bool is_exact = shape.is_always_affine();
    const Point outward = is_exact ? -1 * depth_gradient(shape, face, geometry.metric)
                                   : std::copysign(1.0, geometry.measure * shape.face_sense(face)) *
                                         corners.face(face).vector_area();
    const double size = length(outward);
    for (int axis = 0; axis < dimension; ++axis) geometry.normals[face][axis] = outward[axis] / size;
    const double scale = is_exact ? shape.height_ratio(face) * std::abs(geometry.measure) : 1;
    geometry.face_measures[face] = dimension == 1 ? 1 : scale * size;
  }
  return geometry;
}

double element_measure(const Mesh& mesh, std::int64_t element) {
  if (mesh.is_affine(element))
    return corners_of(mesh, element).tangents().determinant() * mesh.shape(element).measure();
  const auto& [weights, map] = sampling(mesh, element).volume;
  const std::span<const Point> nodes = mesh.map_nodes(element);
  double measure = 0;
  for (int i = 0; i < map.size(); ++i) measure += weights[i] * map.measure(nodes, i);
  return measure;
}

ElementGeometry element_geometry(const Mesh& mesh, std::int64_t element) {
  ElementGeometry geometry = affine_geometry(corners_of(mesh, element));
  if (mesh.is_affine(element)) return geometry;

  const std::span<const Point> nodes = mesh.map_nodes(element);
  geometry.measure = element_measure(mesh, element);
  geometry.face_measures = {};
  int face = 0;
  for (const auto& [weights, map] : sampling(mesh, element).faces) {
    for (int i = 0; i < map.size(); ++i)
      geometry.face_measures[face] += weights[i] * length(map.at(nodes, i).face_vector(face));
    ++face;
  }
  return geometry;
}

bool is_flat(const Mesh& mesh, std::int64_t element, int face) {
  const ElementTable& elements = mesh.data().elements;
  return is_affine_face(elements.corners_of(element).face(face), elements.noise) &&
         !is_bent(elements, element, face);
}

double inradius(const Mesh& mesh, std::int64_t element) {
  if (mesh.is_affine(element)) {
    const ElementGeometry geometry = element_geometry(mesh, element);
    return mesh.dimension() * geometry.measure /
           std::reduce(geometry.face_measures.begin(), geometry.face_measures.end());
  }
  const std::span<const Point> nodes = mesh.map_nodes(element);
  const Sampling& maps = sampling(mesh, element);
  // Collocation feels the metric at the corners in full. An exact mass matrix evens it out.
  if (is_collocated(mesh)) return least_inradius(maps.on_lattice, nodes);
  double least = HUGE_VAL;
  for (const SampledRule& face : maps.faces) least = std::min(least, least_inradius(face.map, nodes));
  return least;
}

Point nearest_to_zero(const Mesh& mesh) {
  Bounds own, all;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) own.include(mesh.data().elements.bounds_of(e));
  for (const Bounds& part : mesh.communicator().all_gather(own))
    if (part.lower <= part.upper) all.include(part);  // A rank may have no elements.
  Point nearest{};
  for (int axis = 0; axis < mesh.dimension(); ++axis)
    nearest[axis] = std::clamp(0.0, all.lower[axis], all.upper[axis]);
  return nearest;
}

}  // namespace opflow
