#include <opflow/core/element/lattice.hpp>

#include <algorithm>
#include <numeric>
#include <tuple>

#include <opflow/core/base/diagnostics.hpp>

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

int lattice_size(int dimension, int order) {
  int size = 1;
  for (int k = 1; k <= dimension; ++k) size = size * (order + k) / k;
  return size;
}

std::vector<LatticePoint> lattice(int dimension, int order) {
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

int index_of(const std::vector<LatticePoint>& points, const LatticePoint& point) {
  const auto found = std::ranges::find(points, point);
  ensure(found != points.end(), "the point is on the lattice");
  return static_cast<int>(found - points.begin());
}

Matrix barycentric_coordinates(const std::vector<LatticePoint>& points, int dimension) {
  Matrix coordinates(static_cast<int>(points.size()), dimension + 1);
  for (int i = 0; i < coordinates.rows; ++i) {
    const double order = std::accumulate(points[i].begin(), points[i].end(), 0);
    for (int vertex = 0; vertex <= dimension; ++vertex) coordinates(i, vertex) = points[i][vertex] / order;
  }
  return coordinates;
}

int face_orientation(std::span<const int> positions) {
  int rank = 0;  // among the permutations in lexicographic order
  for (std::size_t i = 0; i < positions.size(); ++i) {
    rank *= static_cast<int>(positions.size() - i);
    for (std::size_t j = i + 1; j < positions.size(); ++j) rank += positions[j] < positions[i] ? 1 : 0;
  }
  return rank;
}

}  // namespace opflow
