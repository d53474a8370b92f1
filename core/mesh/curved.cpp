#include <opflow/core/mesh/curved.hpp>

#include <opflow/core/element/lagrange.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {

using namespace points;

Point MapSample::face_vector(int dimension, int face) const {
  if (face > 0) return -dimension * cofactors[face - 1];
  return dimension * (cofactors[0] + cofactors[1] + cofactors[2]);
}

CurvedMap::CurvedMap(int dimension, int order, const Matrix& points)
    : values_(lattice_interpolation(dimension, order, points)),
      derivatives_(lattice_derivatives(dimension, order, points)) {}

MapSample CurvedMap::at(std::span<const Point> nodes, int point) const {
  // Offsets from one node keep their digits in a small element far from the origin.
  const auto combine = [&](const Matrix& weights) {
    Point sum{};
    for (int i = 1; i < weights.columns; ++i) sum = sum + weights(point, i) * (nodes[i] - nodes[0]);
    return sum;
  };
  const int dimension = static_cast<int>(derivatives_.size());
  Tangents tangents;
  for (int k = 0; k < dimension; ++k) tangents.along[k] = combine(derivatives_[k]);

  const double scale = reference_measure(dimension);
  MapSample sample{nodes[0] + combine(values_), scale * tangents.determinant(), {}};
  for (int k = 0; k < dimension; ++k)
    sample.cofactors[k] = scale * cross(tangents.along[(k + 1) % 3], tangents.along[(k + 2) % 3]);
  return sample;
}

bool invert_map(int order, std::span<const Point> nodes, const Point& point, Matrix& barycentric) {
  constexpr int kMostSteps = 30;
  constexpr double kConverged = 1e-9;
  const int dimension = barycentric.columns - 1;
  // Far from the origin, the rounding of a position would be a step that never gets small enough.
  std::vector<Point> around(nodes.begin(), nodes.end());
  for (Point& node : around) node = node - point;
  for (int step = 0; step < kMostSteps; ++step) {
    const MapSample sample = CurvedMap(dimension, order, barycentric).at(around, 0);
    double moved = 0;
    for (int k = 0; k < dimension; ++k) {
      const double by = -dot(sample.cofactors[k], sample.position) / sample.measure;
      barycentric(0, k + 1) += by;
      barycentric(0, 0) -= by;
      moved += std::abs(by);
    }
    if (!(moved > kConverged)) return std::isfinite(moved);
  }
  return false;
}

Point Bends::straight_position(const std::array<Point, 4>& corners, int node) const {
  Point sum{};
  for (int k = 0; k <= dimension_; ++k)
    sum = sum + static_cast<double>(lattice_[node][k]) / order_ * corners[k];
  return sum;
}

bool Bends::at(const std::array<Point, 4>& corners, int node, const Point& position) const {
  Bounds bounds;
  for (int k = 0; k <= dimension_; ++k)
    if (lattice_[node][k] > 0) bounds.include(corners[k]);
  return length(position - straight_position(corners, node)) > bounds.straightness();
}

bool Bends::any(const std::array<Point, 4>& corners, std::span<const Point> nodes,
                std::optional<int> face) const {
  for (int i = 0; i < std::ssize(nodes); ++i)
    if ((!face || lattice_[i][*face] == 0) && at(corners, i, nodes[i])) return true;
  return false;
}

}  // namespace opflow
