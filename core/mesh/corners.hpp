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
  /// The means of the edges along each axis. They hold everywhere in an affine element.
  points::Tangents tangents() const {
    using points::operator-;
    if (!shape.is_always_affine()) return mean_edges();
    points::Tangents tangents;
    for (int k = 0; k < shape.dimension(); ++k) tangents.along[k] = at[shape.axis_end(k)] - at[0];
    return tangents;
  }
  /// Of a face of an element: its measure times the normal from which its vertices go round anticlockwise.
  Point vector_area() const;

  /// From corner 0 to a point of the straight element.
  Point offset_at(const ReferenceCoordinates& coordinates) const;
  /// Where the straight element has a point, if Newton's method converges. `frame` is tangents(), to which a
  /// face adds the direction along which the point is projected onto it.
  std::optional<ReferenceCoordinates> coordinates_of(const Point& point, points::Tangents frame) const;

  ElementShape shape;
  std::array<Point, kMaxVertices> at{};

 private:
  points::Tangents mean_edges() const;
};

/// Whether a straight face is affine, if its corners may be off by `noise`. All elements at the face agree.
bool is_affine_face(const Corners& face, double noise);
/// The same for a straight element. If it is affine, so are its faces.
bool is_affine_element(const Corners& element, double noise);
/// Whether a straight element's edges stay so near their means that its Jacobian cannot vanish. It is a quick
/// test that most sound elements pass.
bool is_nearly_affine(const Corners& element);

/// Refuses a box that has not 1, 2 or 3 axes, or whose elements do not suit those.
ElementShape shape_of(const Box& box);

Corners corners_of(const Mesh& mesh, std::int64_t element);

}  // namespace opflow
