// An element or a face in space, as far as its corners tell.
#pragma once

#include <opflow/core/element/shape.hpp>
#include <opflow/core/mesh/description.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {

struct Corners {
  Corners() = default;
  explicit Corners(const Point& point) : at{point} {}
  /// `corner(k)` gives each.
  Corners(ElementShape shape, const auto& corner) : shape(shape) {
    for (int k = 0; k < shape.vertices(); ++k) at[k] = corner(k);
  }

  const Point& operator[](int k) const { return at[k]; }
  auto begin() const { return at.begin(); }
  auto end() const { return at.begin() + shape.vertices(); }
  bool operator==(const Corners&) const = default;

  Corners face(int face) const {
    return {shape.face(face), [&](int k) { return at[shape.face_vertex(face, k)]; }};
  }
  Point centre() const { return points::mean({begin(), end()}); }
  points::Bounds bounds() const { return points::Bounds(std::span(begin(), end())); }
  /// At corner 0, and so everywhere in an affine element.
  points::Tangents tangents() const {
    using points::operator-;
    points::Tangents tangents;
    for (int k = 0; k < shape.dimension(); ++k) tangents.along[k] = at[shape.axis_end(k)] - at[0];
    return tangents;
  }

  ElementShape shape;
  std::array<Point, kMaxVertices> at{};
};

inline ElementShape shape_of(const MeshDescription& mesh) { return default_shape(mesh.dimension); }
/// Refuses a box that has not 1, 2 or 3 axes.
ElementShape shape_of(const Box& box);

inline Corners corners_of(const MeshDescription& mesh, std::int64_t element) {
  const ElementShape shape = shape_of(mesh);
  return {shape, [&](int k) { return mesh.vertices[mesh.elements[element * shape.vertices() + k]]; }};
}

Corners corners_of(const Mesh& mesh, std::int64_t element);

}  // namespace opflow
