#include <opflow/core/element/vtk_cells.hpp>

#include <opflow/core/element/simplex.hpp>

namespace opflow {
namespace {

constexpr std::uint8_t kVtkCurve = 68, kVtkTriangle = 69, kVtkQuadrilateral = 70, kVtkTetrahedron = 71,
                       kVtkHexahedron = 72, kVtkWedge = 73;

/// A vertex, or the inside of an edge, a face or a cell.
struct Patch {
  /// The first is the origin, and each other ends an axis. Points go along the first axis fastest.
  std::vector<int> vertices;
  /// Whether the first two axes span a triangle.
  bool triangular = false;
};

void append_point(ElementShape shape, const ReferenceCoordinates& at, Matrix& points) {
  const Matrix point = shape.point(at);
  points.values.insert(points.values.end(), point.values.begin(), point.values.end());
  ++points.rows;
}

void append_patch(ElementShape shape, const Patch& patch, int order, Matrix& points) {
  const int axes = static_cast<int>(patch.vertices.size()) - 1;
  const ReferenceCoordinates origin = shape.vertex(patch.vertices[0]);
  int count = 1;
  for (int axis = 0; axis < axes; ++axis) count *= order - 1;
  for (int i = 0; i < count; ++i) {
    std::array<int, 3> steps{};
    for (int axis = 0, rest = i; axis < axes; ++axis, rest /= order - 1) steps[axis] = 1 + rest % (order - 1);
    if (patch.triangular && steps[0] + steps[1] >= order) continue;
    ReferenceCoordinates at = origin;
    for (int axis = 0; axis < axes; ++axis)
      for (int k = 0; k < 3; ++k)
        at[k] += (shape.vertex(patch.vertices[axis + 1])[k] - origin[k]) * steps[axis] / order;
    append_point(shape, at, points);
  }
}

/// The vertices, the edges, and then the rest.
Matrix points_by_patch(ElementShape shape, int order, const std::vector<std::array<int, 2>>& edges,
                       const std::vector<Patch>& rest) {
  Matrix points(0, shape.vertices());
  for (int k = 0; k < shape.vertices(); ++k) append_patch(shape, {{k}}, order, points);
  for (const auto& [from, to] : edges) append_patch(shape, {{from, to}}, order, points);
  for (const Patch& patch : rest) append_patch(shape, patch, order, points);
  return points;
}

Matrix quadrilateral_points(int order) {
  return points_by_patch(ElementShape::quadrilateral(), order, {{0, 1}, {1, 2}, {3, 2}, {0, 3}},
                         {{{0, 1, 3}}});
}

/// From file version 2.1 on, the last two edges change places. Readers of that age know both orders.
Matrix hexahedron_points(int order) {
  return points_by_patch(
      ElementShape::hexahedron(), order,
      {{0, 1}, {1, 2}, {3, 2}, {0, 3}, {4, 5}, {5, 6}, {7, 6}, {4, 7}, {0, 4}, {1, 5}, {3, 7}, {2, 6}},
      {{{0, 3, 4}}, {{1, 2, 5}}, {{0, 1, 4}}, {{3, 2, 7}}, {{0, 1, 3}}, {{4, 5, 7}}, {{0, 1, 3, 4}}});
}

Matrix wedge_points(int order) {
  return points_by_patch(
      ElementShape::prism(), order, {{0, 1}, {1, 2}, {2, 0}, {3, 4}, {4, 5}, {5, 3}, {0, 3}, {1, 4}, {2, 5}},
      {{{0, 1, 2}, true}, {{3, 4, 5}, true}, {{0, 1, 3}}, {{1, 2, 4}}, {{2, 0, 5}}, {{0, 1, 2, 3}, true}});
}

Matrix simplex_points(int dimension, int order) {
  constexpr Nesting kNesting{.edges = {{{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}}},
                             .faces = {{{0, 1, 3}, {2, 3, 1}, {0, 3, 2}, {0, 2, 1}}}};
  return barycentric_coordinates(nested_order(dimension, order, kNesting), dimension);
}

/// VTK has no Lagrange pyramid. A hexahedron whose top is drawn together would hold all of a pyramid's
/// functions, but filters that take gradients fail at its apex.
Matrix halved_pyramid_points(int order) {
  constexpr std::array<std::array<int, 4>, 2> kHalves{{{0, 1, 2, 4}, {0, 2, 3, 4}}};
  const ElementShape pyramid = ElementShape::pyramid();
  const Matrix weights = simplex_points(3, order);
  Matrix points(0, pyramid.vertices());
  for (const auto& half : kHalves)
    for (int i = 0; i < weights.rows; ++i) {
      ReferenceCoordinates at{};
      for (int vertex = 0; vertex < weights.columns; ++vertex)
        for (int k = 0; k < 3; ++k) at[k] += weights(i, vertex) * pyramid.vertex(half[vertex])[k];
      append_point(pyramid, at, points);
    }
  return points;
}

}  // namespace

VtkCells vtk_cells(ElementShape shape, int order, int geometric_order) {
  // A degree along each axis of a pyramid's base is twice that on its triangular halves.
  if (shape == ElementShape::pyramid())
    return {kVtkTetrahedron, 2, halved_pyramid_points(std::max(order, 2 * geometric_order))};
  order = std::max(order, geometric_order);
  if (shape == ElementShape::quadrilateral()) return {kVtkQuadrilateral, 1, quadrilateral_points(order)};
  if (shape == ElementShape::hexahedron()) return {kVtkHexahedron, 1, hexahedron_points(order)};
  if (shape == ElementShape::prism()) return {kVtkWedge, 1, wedge_points(order)};
  constexpr std::array kSimplexTypes{kVtkCurve, kVtkTriangle, kVtkTetrahedron};
  return {kSimplexTypes[shape.dimension() - 1], 1, simplex_points(shape.dimension(), order)};
}

}  // namespace opflow
