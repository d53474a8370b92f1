#include <opflow/solver/collocated_map.hpp>

#include <cmath>

namespace opflow {

using namespace points;

SparseRows::SparseRows(const Matrix& matrix) : rows_(matrix.rows) {
  for (int row = 0; row < matrix.rows; ++row)
    for (int column = 0; column < matrix.columns; ++column)
      if (matrix(row, column) != 0) rows_[row].emplace_back(column, matrix(row, column));
}

std::vector<Point> SparseRows::operator*(std::span<const Point> values) const {
  using points::operator*;
  std::vector<Point> sums(rows_.size());
  for (std::size_t row = 0; row < rows_.size(); ++row)
    for (const auto& [column, entry] : rows_[row]) sums[row] = sums[row] + entry * values[column];
  return sums;
}

std::vector<MapSample> SparseRows::operator*(std::span<const MapSample> samples) const {
  using points::operator*;
  std::vector<MapSample> sums(rows_.size(), {samples[0].shape, samples[0].position, 0, {}});
  for (std::size_t row = 0; row < rows_.size(); ++row)
    for (MapSample& sum = sums[row]; const auto& [column, entry] : rows_[row]) {
      const MapSample& term = samples[column];
      sum.position = sum.position + entry * (term.position - samples[0].position);
      sum.measure += entry * term.measure;
      for (int k = 0; k < 3; ++k) sum.cofactors[k] = sum.cofactors[k] + entry * term.cofactors[k];
    }
  return sums;
}

CollocatedMap::CollocatedMap(const Mesh& mesh, const ReferenceElement& element)
    : mesh_(mesh),
      element_(element),
      from_lattice_(lattice_interpolation(element.shape, mesh.geometric_order(), element.points)),
      derivatives_(element.derivative.begin(), element.derivative.end()) {}

std::vector<MapSample> CollocatedMap::at_nodes(std::int64_t element) const {
  // Offsets from one node keep their digits in a small element far from the origin.
  const std::span<const Point> given = mesh_.map_nodes(element);
  std::vector<Point> offsets(given.begin(), given.end());
  for (Point& offset : offsets) offset = offset - given[0];
  offsets = from_lattice_ * offsets;

  const int dimension = element_.dimension;
  const double scale = element_.shape.measure();
  std::array<std::vector<Point>, 3> along;
  for (int k = 0; k < dimension; ++k) along[k] = derivatives_[k] * offsets;
  std::vector<MapSample> samples;
  samples.reserve(element_.nodes);
  for (int i = 0; i < element_.nodes; ++i) {
    Tangents tangents;
    for (int k = 0; k < dimension; ++k) tangents.along[k] = along[k][i];
    samples.push_back({element_.shape, given[0] + offsets[i], scale * tangents.determinant(),
                       tangents.cofactors(dimension, scale)});
  }
  if (dimension < 3) return samples;

  // Products of tangents are not in the element's space, so the cofactors are taken as a curl. See D. A.
  // Kopriva, "Metric identities and the discontinuous spectral element method on curvilinear meshes", J. Sci.
  // Comput. 26 (2006).
  for (std::vector<Point>& potential : along)
    for (int i = 0; i < element_.nodes; ++i) potential[i] = scale / 2 * cross(offsets[i], potential[i]);
  for (int k = 0; k < 3; ++k) {
    const int next = (k + 1) % 3, last = (k + 2) % 3;
    const std::vector<Point> plus = derivatives_[next] * along[last],
                             minus = derivatives_[last] * along[next];
    for (int i = 0; i < element_.nodes; ++i) samples[i].cofactors[k] = plus[i] - minus[i];
  }

  // At a low order the nodes' rule misses the volume of a bent element.
  if (element_.shape.jacobian_degree(mesh_.geometric_order()) >= 2 * element_.order) {
    const double correction = std::abs(element_measure(mesh_, element) / measure(samples));
    for (MapSample& sample : samples) sample.measure *= correction;
  }
  return samples;
}

double CollocatedMap::measure(std::span<const MapSample> at_nodes) const {
  double sum = 0;
  for (int i = 0; i < element_.nodes; ++i) sum += element_.weights[i] * at_nodes[i].measure;
  return sum;
}

ElementGeometry CollocatedMap::geometry(std::int64_t element) const {
  const std::vector<MapSample> samples = at_nodes(element);
  ElementGeometry geometry = affine_geometry(corners_of(mesh_, element));
  geometry.measure = measure(samples);
  geometry.face_measures = {};
  for (int face = 0; face < element_.faces; ++face)
    for (int i = 0; i < element_.nodes_per_face; ++i)
      geometry.face_measures[face] +=
          element_.by_face[face].weights[i] * length(samples[element_.face_nodes[face][i]].face_vector(face));
  return geometry;
}

}  // namespace opflow
