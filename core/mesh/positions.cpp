#include <opflow/core/mesh/positions.hpp>

#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/corners.hpp>

namespace opflow {

Positions::Positions(const Mesh& mesh, ElementShape shape, Matrix points)
    : mesh_(mesh), points_(std::move(points)) {
  if (std::ranges::find(mesh.blocks(), shape, &ElementBlock::shape)->any_curved)
    map_.emplace(shape, mesh.geometric_order(), points_);
}

std::vector<Point> Positions::in(std::int64_t element) const {
  using namespace points;
  const Corners corners = corners_of(mesh_, element);
  std::vector<Point> all(points_.rows);
  for (int i = 0; i < points_.rows; ++i) {
    if (map_)
      all[i] = map_->at(mesh_.map_nodes(element), i).position;
    else
      for (int k = 0; k < points_.columns; ++k) all[i] = all[i] + points_(i, k) * corners[k];
  }
  return all;
}

}  // namespace opflow
