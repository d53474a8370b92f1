#include <opflow/core/mesh/vertex_lists.hpp>

#include <set>

namespace opflow {

std::optional<ElementShape> shape_with(int dimension, int vertices) {
  return dimension == 0 && vertices == 1 ? ElementShape() : ElementShape::with(dimension, vertices);
}

VertexLists::VertexLists(int dimension, std::span<const std::int32_t> vertices, std::span<const int> counts)
    : vertices_(vertices), each_(counts.empty() ? default_shape(dimension).vertices() : counts[0]) {
  std::set<int> occurring{each_};
  for (const int count : counts)
    if (count != each_) occurring.insert(count);
  for (const int count : occurring)
    shapes_.push_back(by_count_.at(count) = shape_with(dimension, count).value());
  std::ranges::sort(shapes_);
  if (shapes_.size() == 1) return;
  starts_.reserve(counts.size() + 1);
  starts_.push_back(0);
  for (const int count : counts) starts_.push_back(starts_.back() + count);
}

std::int64_t MeshDescription::element_count() const {
  if (vertex_counts.size() > 1) return std::ssize(vertex_counts);
  return std::ssize(elements) /
         (vertex_counts.empty() ? default_shape(dimension).vertices() : vertex_counts[0]);
}

}  // namespace opflow
