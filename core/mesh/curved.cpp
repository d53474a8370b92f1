#include <opflow/core/mesh/curved.hpp>

#include <ranges>

#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/geometry.hpp>

namespace opflow {

using namespace points;

Point MapSample::face_vector(int face) const {
  return -shape.height_ratio(face) * depth_gradient(shape, face, cofactors);
}

CurvedMap::CurvedMap(ElementShape shape, int order, const Matrix& points)
    : shape_(shape),
      values_(lattice_interpolation(shape, order, points)),
      derivatives_(lattice_derivatives(shape, order, points)) {}

MapSample CurvedMap::at(std::span<const Point> nodes, int point) const {
  // Offsets from one node keep their digits in a small element far from the origin.
  const auto combine = [&](const Matrix& weights) {
    Point sum{};
    for (int i = 1; i < weights.columns; ++i) sum = sum + weights(point, i) * (nodes[i] - nodes[0]);
    return sum;
  };
  const int dimension = shape_.dimension();
  Tangents tangents;
  for (int k = 0; k < dimension; ++k) tangents.along[k] = combine(derivatives_[k]);
  return {shape_, nodes[0] + combine(values_), shape_.measure() * tangents.determinant(),
          tangents.cofactors(dimension, shape_.measure())};
}

std::optional<ReferenceCoordinates> invert_map(ElementShape shape, int order, std::span<const Point> nodes,
                                               const Point& point, ReferenceCoordinates guess) {
  constexpr int kMostSteps = 30;
  constexpr double kConverged = 1e-9;
  // Far from the origin, the rounding of a position would be a step that never gets small enough.
  std::vector<Point> around(nodes.begin(), nodes.end());
  for (Point& node : around) node = node - point;
  for (int step = 0; step < kMostSteps; ++step) {
    const MapSample sample = CurvedMap(shape, order, shape.point(guess)).at(around, 0);
    double moved = 0;
    for (int k = 0; k < shape.dimension(); ++k) {
      const double by = -dot(sample.cofactors[k], sample.position) / sample.measure;
      guess[k] += by;
      moved += std::abs(by);
    }
    if (!std::isfinite(moved)) break;
    if (moved <= kConverged) return guess;
  }
  return std::nullopt;
}

Point Bends::straight_position(const Corners& corners, int node) const {
  Point sum{};
  for (int k = 0; k < corners.shape.vertices(); ++k) sum = sum + lattice_.points(node, k) * corners[k];
  return sum;
}

bool Bends::at(const Corners& corners, int node, const Point& position) const {
  Bounds bounds;
  for (int k = 0; k < corners.shape.vertices(); ++k)
    if (lattice_.points(node, k) > 0) bounds.include(corners[k]);
  return length(position - straight_position(corners, node)) > bounds.straightness();
}

bool Bends::any(const Corners& corners, std::span<const Point> nodes, std::optional<int> face) const {
  const auto is_bent = [&](int node) { return at(corners, node, nodes[node]); };
  return face ? std::ranges::any_of(lattice_.on_faces[*face][0], is_bent)
              : std::ranges::any_of(std::views::iota(0, static_cast<int>(nodes.size())), is_bent);
}

}  // namespace opflow
