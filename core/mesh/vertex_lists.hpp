// Walking the elements and the named faces of a description, which may be of several shapes.
#pragma once

#include <opflow/core/element/shape.hpp>
#include <opflow/core/mesh/description.hpp>

namespace opflow {

/// A view of one list that holds the vertices of many elements or faces. The lists must fit together, as
/// check_and_complete() makes sure, and outlive it.
class VertexLists {
 public:
  /// `counts` has none for simplices, one for all, or one for each.
  VertexLists(int dimension, std::span<const std::int32_t> vertices, std::span<const int> counts);

  std::int64_t size() const {
    return starts_.empty() ? std::ssize(vertices_) / each_ : std::ssize(starts_) - 1;
  }
  std::span<const std::int32_t> operator[](std::int64_t i) const {
    return starts_.empty() ? vertices_.subspan(i * each_, each_)
                           : vertices_.subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }
  ElementShape shape(std::int64_t i) const { return by_count_[(*this)[i].size()]; }
  /// Those that occur, in rising order.
  const std::vector<ElementShape>& shapes() const { return shapes_; }

 private:
  std::span<const std::int32_t> vertices_;
  int each_;
  /// Empty if all have one shape.
  std::vector<std::int64_t> starts_;
  std::array<ElementShape, kMaxVertices + 1> by_count_;
  std::vector<ElementShape> shapes_;
};

/// Like ElementShape::with(), but for the faces of segments too.
std::optional<ElementShape> shape_with(int dimension, int vertices);

inline VertexLists elements_of(const MeshDescription& mesh) {
  return {mesh.dimension, mesh.elements, mesh.vertex_counts};
}

inline VertexLists faces_of(int mesh_dimension, const NamedFaces& group) {
  return {mesh_dimension - 1, group.vertices, group.vertex_counts};
}
inline VertexLists faces_of(const MeshDescription& mesh, const NamedFaces& group) {
  return faces_of(mesh.dimension, group);
}

}  // namespace opflow
