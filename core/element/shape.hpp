// The shapes of elements. Other layers know of a shape only what they ask here.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <opflow/core/element/matrix.hpp>

namespace opflow {

inline constexpr int kMaxVertices = 4, kMaxFaces = 4, kMaxFaceVertices = 3;

/// Those beyond the shape's dimension are zero.
using ReferenceCoordinates = std::array<double, 3>;
/// For each vertex of one shape, a vertex of the same or of another.
using VertexMap = std::array<int, kMaxVertices>;

/// A way to lay a shape on itself. Those of a face are the *orientations* in which two faces can meet.
struct Symmetry {
  VertexMap vertices;
  /// Positions among the shape's symmetries.
  std::uint8_t number, inverse;
  /// -1 if it turns the shape over, and else 1.
  int sign;
};

/// A convex polytope in reference coordinates, with vertex 0 at the origin. So far all are simplices.
///
/// A *vertex function* is 1 at its vertex and 0 at the others, and a straight element is the sum of its
/// corners times those. Tables of points hold the vertex functions' values, points × vertices: these are
/// exactly zero off a point's face, and a symmetry only permutes them.
class ElementShape {
 public:
  /// A point.
  ElementShape() = default;
  static constexpr ElementShape simplex(int dimension) { return ElementShape(dimension); }
  /// The shape of an element with so many vertices, if there is one.
  static std::optional<ElementShape> with(std::int64_t dimension, std::int64_t vertices);
  auto operator<=>(const ElementShape&) const = default;

  std::string_view name() const;
  std::string_view plural() const;
  int dimension() const { return dimension_; }
  int vertices() const { return dimension_ + 1; }
  /// The vertex at 1 on a reference axis.
  int axis_end(int axis) const { return axis + 1; }
  double measure() const { return dimension_ == 3 ? 1.0 / 6 : 1.0 / std::max(dimension_, 1); }
  /// The size of the lattice of this order, and of a basis of that degree.
  int nodes(int order) const;
  /// The degrees of an element's Jacobian, and of the metric times that, at a geometric order.
  int jacobian_degree(int order) const { return dimension_ * (order - 1); }
  int metric_degree(int order) const { return (dimension_ - 1) * (order - 1); }

  int faces() const { return dimension_ > 0 ? dimension_ + 1 : 0; }
  ElementShape face(int /*face*/) const { return common_face(); }
  /// For code that needs all faces to be alike.
  ElementShape common_face() const { return simplex(dimension_ - 1); }
  /// The face's k-th vertex, going round it. Face f of a simplex lies opposite vertex f.
  int face_vertex(int face, int k) const { return k < face ? k : k + 1; }
  /// 1 or -1: the sense in which those vertices go round, seen from outside.
  int face_sense(int face) const { return face % 2 == 0 ? 1 : -1; }
  /// The face's measure times the shape's height above it, over the shape's measure.
  double height_ratio(int /*face*/) const { return dimension_; }

  /// The distance from a face's plane, in heights and positive inward. It is affine, and `at_origin = 0`
  /// leaves its linear part.
  double depth(int face, const ReferenceCoordinates& at, double at_origin = 1) const {
    return face > 0 ? at[face - 1] : at_origin - at[0] - at[1] - at[2];
  }
  /// Negative outside.
  double least_depth(const ReferenceCoordinates& at) const;
  std::array<double, kMaxVertices> vertex_functions(const ReferenceCoordinates& at) const {
    return {depth(0, at), at[0], at[1], at[2]};
  }
  /// The same, as a table of one point.
  Matrix point(const ReferenceCoordinates& at) const;

  /// The identity comes first.
  const std::vector<Symmetry>& symmetries() const;
  /// The first for which `fits(vertex, its image)` holds throughout, or null.
  const Symmetry* find_symmetry(const auto& fits) const {
    for (const Symmetry& symmetry : symmetries()) {
      int k = 0;
      while (k < vertices() && fits(k, symmetry.vertices[k])) ++k;
      if (k == vertices()) return &symmetry;
    }
    return nullptr;
  }
  /// One that turns the shape over, and is its own inverse.
  const Symmetry& mirror() const;

  /// The elements that fill a cell of a box, and meet those of the next cell face to face. Bit k of a vertex
  /// tells whether it is at the upper end of axis k.
  std::vector<VertexMap> cell_division() const;

 private:
  constexpr explicit ElementShape(int dimension) : dimension_(dimension) {}

  int dimension_ = 0;
};

/// That of elements for which only a dimension is given.
constexpr ElementShape default_shape(int dimension) { return ElementShape::simplex(dimension); }

}  // namespace opflow
