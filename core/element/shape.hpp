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

inline constexpr int kMaxVertices = 8, kMaxFaces = 6, kMaxFaceVertices = 4;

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

/// A convex polytope whose vertices are corners of the unit cube, numbered as in Gmsh from vertex 0 at the
/// origin. A pyramid's apex lies above vertex 0.
///
/// A *vertex function* is 1 at its vertex and 0 at the others, and an element of geometric order 1 is the sum
/// of its corners times those. Tables of points hold the vertex functions' values, points × vertices: these
/// are exactly zero off a point's face, and a symmetry only permutes them.
///
/// A *degree* is the total degree on a simplex, and the highest along any axis on a tensor shape. On a prism
/// it is the higher of those across and along it. On a pyramid it is that of the cube whose top is drawn
/// together into the apex.
class ElementShape {
 public:
  /// A point.
  ElementShape() = default;
  static constexpr ElementShape simplex(int dimension) { return ElementShape(Kind(dimension)); }
  static constexpr ElementShape quadrilateral() { return ElementShape(Quadrilateral); }
  static constexpr ElementShape hexahedron() { return ElementShape(Hexahedron); }
  static constexpr ElementShape prism() { return ElementShape(Prism); }
  static constexpr ElementShape pyramid() { return ElementShape(Pyramid); }
  /// The shape of an element with so many vertices, if there is one.
  static std::optional<ElementShape> with(std::int64_t dimension, std::int64_t vertices);
  /// Those of a dimension, in rising order.
  static std::vector<ElementShape> all(int dimension);
  auto operator<=>(const ElementShape&) const = default;

  bool is_simplex() const { return kind_ <= Tetrahedron; }
  bool is_tensor() const { return kind_ == Quadrilateral || kind_ == Hexahedron; }
  /// Whether every element of geometric order 1 is affine.
  bool is_always_affine() const { return is_simplex(); }

  std::string_view name() const { return outline().name; }
  std::string_view plural() const { return outline().plural; }
  int dimension() const { return outline().dimension; }
  int vertices() const { return outline().vertices; }
  ReferenceCoordinates vertex(int k) const;
  /// The vertex at 1 on a reference axis.
  int axis_end(int axis) const { return outline().axis_ends[axis]; }
  double measure() const { return outline().measure; }
  /// The size of the lattice of this order, and of a basis of that degree.
  int nodes(int order) const;
  /// The degree of an element's Jacobian at a geometric order. A face's is also that of its scaled normal.
  int jacobian_degree(int order) const;
  /// That of the metric times the Jacobian. With a function's derivative, it has one degree less than with
  /// the function.
  int metric_degree(int order) const { return (dimension() - 1) * (is_simplex() ? order - 1 : order); }

  /// Face f of a simplex lies opposite vertex f, and face 2k + s of a tensor shape is side s of axis k. A
  /// prism has the sides opposite vertices 0, 1 and 2, the bottom and the top. A pyramid has the first five
  /// faces of a hexahedron.
  int faces() const { return outline().faces; }
  ElementShape face(int face) const { return ElementShape(outline().sides[face].kind); }
  /// The face's k-th vertex, going round it.
  int face_vertex(int face, int k) const { return outline().sides[face].vertices[k]; }
  /// 1 or -1: the sense in which those vertices go round, seen from outside.
  int face_sense(int face) const { return outline().sides[face].sense; }
  /// The face's measure times the shape's height above it, over the shape's measure.
  double height_ratio(int face) const { return outline().sides[face].height_ratio; }
  /// A whole number that no face's height ratio falls below.
  int least_height_ratio() const { return is_simplex() ? dimension() : 1; }

  /// The distance from a face's plane, in heights and positive inward. It is affine, and `at_origin = 0`
  /// leaves its linear part.
  double depth(int face, const ReferenceCoordinates& at, double at_origin = 1) const {
    const std::array<int, 3>& slope = outline().sides[face].slope;
    // A face either has one coordinate at zero, or some that add up to one.
    for (int axis = 0; axis < 3; ++axis) {
      if (slope[axis] > 0) return at[axis];
      if (slope[axis] < 0) at_origin -= at[axis];
    }
    return at_origin;
  }
  /// Negative outside.
  double least_depth(const ReferenceCoordinates& at) const;
  std::array<double, kMaxVertices> vertex_functions(const ReferenceCoordinates& at) const;
  /// The same, as a table of one point.
  Matrix point(const ReferenceCoordinates& at) const;
  /// Of a point in a table.
  ReferenceCoordinates coordinates(const Matrix& points, int row) const;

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
  /// One that turns the shape over, and is its own inverse. It swaps vertices 0 and 1.
  const Symmetry& mirror() const;

  /// The elements that fill a cell of a box, and meet those of the next cell face to face. Bit k of a vertex
  /// tells whether it is at the upper end of axis k. Pyramids have no such division, so theirs is empty.
  std::vector<VertexMap> cell_division() const;

 private:
  enum Kind : std::uint8_t {
    Vertex,
    Segment,
    Triangle,
    Tetrahedron,
    Quadrilateral,
    Hexahedron,
    Prism,
    Pyramid
  };
  static constexpr int kKinds = Pyramid + 1;

  struct Side {
    Kind kind;
    std::array<int, kMaxFaceVertices> vertices;
    int sense;
    /// Of the depth.
    std::array<int, 3> slope;
    double height_ratio;
  };
  struct Outline {
    std::string_view name, plural;
    int dimension, vertices, faces;
    double measure;
    /// The vertices, with a bit for each axis.
    VertexMap corners;
    std::array<int, 3> axis_ends;
    std::array<Side, kMaxFaces> sides;
  };
  static const std::array<Outline, kKinds> kOutlines;

  constexpr explicit ElementShape(Kind kind) : kind_(kind) {}
  const Outline& outline() const { return kOutlines[kind_]; }

  Kind kind_ = Vertex;
};

/// That of elements for which only a dimension is given.
constexpr ElementShape default_shape(int dimension) { return ElementShape::simplex(dimension); }

}  // namespace opflow
