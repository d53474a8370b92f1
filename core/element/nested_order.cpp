#include <opflow/core/element/nested_order.hpp>

namespace opflow {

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
