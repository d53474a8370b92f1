#include <opflow/core/element/simplex.hpp>

#include <numeric>
#include <tuple>

namespace opflow {
namespace {

/// A bit for each vertex of the smallest sub-simplex that holds the point.
unsigned support(const LatticePoint& point) {
  unsigned bits = 0;
  for (std::size_t vertex = 0; vertex < point.size(); ++vertex)
    if (point[vertex] > 0) bits |= 1U << vertex;
  return bits;
}

}  // namespace

std::vector<LatticePoint> simplex_lattice(int dimension, int order) {
  const auto extent = [&](int vertex) { return vertex <= dimension ? order : 0; };
  std::vector<LatticePoint> points;
  for (int k = 0; k <= extent(3); ++k)
    for (int j = 0; j <= extent(2); ++j)
      for (int i = 0; i <= extent(1) && i + j + k <= order; ++i)
        points.push_back({order - i - j - k, i, j, k});
  std::ranges::sort(points, {},
                    [](const LatticePoint& p) { return std::tuple(support(p), p[3], p[2], p[1]); });
  return points;
}

Matrix barycentric_coordinates(const std::vector<LatticePoint>& points, int dimension) {
  Matrix coordinates(static_cast<int>(points.size()), dimension + 1, 1.0 / (dimension + 1));
  const double order = std::accumulate(points[0].begin(), points[0].end(), 0);
  for (int i = 0; i < coordinates.rows && order > 0; ++i)
    for (int vertex = 0; vertex <= dimension; ++vertex) coordinates(i, vertex) = points[i][vertex] / order;
  return coordinates;
}

std::vector<LatticePoint> nested_order(int dimension, int order, const Nesting& nesting) {
  if (order < 0) return {};
  if (order == 0) return {LatticePoint{}};

  std::vector<LatticePoint> points;
  for (int vertex = 0; vertex <= dimension; ++vertex) points.emplace_back()[vertex] = order;
  for (const auto& [from, to] : std::span(nesting.edges).first(dimension * (dimension + 1) / 2)) {
    for (int step = 1; step < order; ++step) {
      LatticePoint& point = points.emplace_back();
      point[from] = order - step;
      point[to] = step;
    }
  }
  const auto add_inside = [&](std::span<const int> vertices) {
    const int count = static_cast<int>(vertices.size());
    for (const LatticePoint& inner : nested_order(count - 1, order - count, nesting)) {
      LatticePoint& point = points.emplace_back();
      for (int k = 0; k < count; ++k) point[vertices[k]] = inner[k] + 1;
    }
  };
  if (dimension == 2) add_inside(std::array{0, 1, 2});
  if (dimension == 3) {
    for (const auto& face : nesting.faces) add_inside(face);
    add_inside(std::array{0, 1, 2, 3});
  }
  return points;
}

}  // namespace opflow
