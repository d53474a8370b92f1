#include <opflow/solver/penalty_measure.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/element/grids.hpp>

namespace opflow {
namespace {

/// The least penalty is stable while a gradient counts up to this many times.
constexpr double kAllowedOverlap = 1.8;

/// By how much more it counts. The count is the largest eigenvalue of the matrix of cosines between the
/// normals: 1 on a box, and up to the dimension as the element is sheared.
double excess_overlap(ElementShape shape, const points::Metric& normals) {
  using namespace points;
  if (!shape.is_tensor()) return 1;
  const int d = shape.dimension();
  double squares = 0;
  for (int i = 0; i < d; ++i)
    for (int j = 0; j < i; ++j)
      squares += 2 * std::pow(dot(normals[i], normals[j]) / length(normals[i]) / length(normals[j]), 2);
  // The eigenvalues have the mean 1, and `squares` is the sum of their squared distances from it.
  return std::max(1.0, (1 + std::sqrt(squares * (d - 1) / d)) / kAllowedOverlap);
}

}  // namespace

PenaltyMeasure::PenaltyMeasure(const Mesh& mesh, const ReferenceElement& element)
    : mesh_(mesh), element_(element) {
  if (element.collocated)
    at_nodes_.emplace(mesh, element);
  else if (!element.shape.is_always_affine())
    on_grid_.emplace(element.shape, mesh.geometric_order(), face_grid(element, 2 * element.order).points);
}

double PenaltyMeasure::operator()(std::int64_t element) const {
  const ElementShape shape = element_.shape;
  if (mesh_.is_affine(element) || shape.is_always_affine()) {
    const ElementGeometry geometry = element_geometry(mesh_, element);
    return geometry.measure / excess_overlap(shape, geometry.metric);
  }
  const ElementGeometry geometry =
      at_nodes_ ? at_nodes_->geometry(element) : element_geometry(mesh_, element);
  double least = geometry.measure;
  const auto include = [&](int face, const MapSample& sample) {
    const double thickness = sample.measure / points::length(sample.face_vector(face));
    least =
        std::min(least, thickness * geometry.face_measures[face] / excess_overlap(shape, sample.cofactors));
  };
  if (at_nodes_) {
    const std::vector<MapSample> samples = at_nodes_->at_nodes(element);
    for (int face = 0; face < element_.faces; ++face)
      for (const int node : element_.face_nodes[face]) include(face, samples[node]);
  } else {
    const int per_face = on_grid_->size() / element_.faces;
    for (int i = 0; i < on_grid_->size(); ++i)
      include(i / per_face, on_grid_->at(mesh_.map_nodes(element), i));
  }
  return least;
}

}  // namespace opflow
