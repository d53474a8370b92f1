#include <opflow/core/mesh/corners.hpp>

namespace opflow {
namespace {

using namespace points;

/// Those along one reference axis, by the vertices at their ends. The rest of the array has no length.
struct ParallelEdges {
  std::array<std::pair<int, int>, 4> ends{};
  int count = 0;
};
using AxisEdges = std::array<ParallelEdges, 3>;

AxisEdges find_axis_edges(ElementShape shape) {
  AxisEdges edges;
  for (int axis = 0; axis < shape.dimension(); ++axis)
    for (int from = 0; from < shape.vertices(); ++from) {
      ReferenceCoordinates end = shape.vertex(from);
      ++end[axis];
      for (int to = 0; to < shape.vertices(); ++to)
        if (shape.vertex(to) == end) edges[axis].ends.at(edges[axis].count++) = {from, to};
    }
  return edges;
}

const AxisEdges& axis_edges(ElementShape shape) {
  static const auto all = [] {
    std::array<std::array<AxisEdges, kMaxVertices + 1>, 4> table;
    for (const int dimension : {2, 3})
      for (const ElementShape known : ElementShape::all(dimension))
        table[dimension][known.vertices()] = find_axis_edges(known);
    return table;
  }();
  return all[shape.dimension()][shape.vertices()];
}

/// What keeps a quadrilateral from being a parallelogram, if that is only noise. The arithmetic is symmetric,
/// so that it does not matter which corner comes first.
inline std::optional<Point> small_twist(const Point& a, const Point& b, const Point& c, const Point& d,
                                        double noise) {
  const Point twist = (a + c) - (b + d);
  const double square = dot(twist, twist), diagonals = dot(a - c, a - c) + dot(b - d, b - d);
  const double allowed = std::min(noise * noise, kStraightness * kStraightness * diagonals);
  if (square <= allowed) return twist;
  return length(twist) <= Bounds(0.25 * ((a + c) + (b + d))).round_off() ? std::optional(twist)
                                                                         : std::nullopt;
}

}  // namespace

Tangents Corners::mean_edges() const {
  const AxisEdges& edges = axis_edges(shape);
  Tangents tangents;
  for (int k = 0; k < shape.dimension(); ++k) {
    Point sum{};
#pragma GCC unroll 4
    for (const auto& [from, to] : edges[k].ends) sum = sum + (at[to] - at[from]);
    tangents.along[k] = 1.0 / edges[k].count * sum;
  }
  return tangents;
}

Point Corners::vector_area() const {
  const Tangents sides = tangents();
  return shape.measure() * cross(sides.along[0], sides.along[shape.dimension() == 1 ? 2 : 1]);
}

Point Corners::offset_at(const ReferenceCoordinates& coordinates) const {
  const auto weights = shape.vertex_functions(coordinates);
  Point offset{};
  for (int k = 1; k < shape.vertices(); ++k) offset = offset + weights[k] * (at[k] - at[0]);
  return offset;
}

std::optional<ReferenceCoordinates> Corners::coordinates_of(const Point& point, Tangents frame) const {
  constexpr int kMostSteps = 30;
  constexpr double kConverged = 1e-9, kDifference = 0x1p-20;
  const int dimension = shape.dimension();
  const Point wanted = point - at[0];
  if (shape.is_always_affine()) return frame.metric(dimension) * wanted;

  ReferenceCoordinates guess{};
  for (int k = 0; k < shape.vertices(); ++k) guess = guess + 1.0 / shape.vertices() * shape.vertex(k);
  for (int step = 0; step < kMostSteps; ++step) {
    const Point here = offset_at(guess);
    // Differences are exact where the map is linear along each axis, as that of all shapes but pyramids is.
    Tangents local = frame;
    for (int k = 0; k < dimension; ++k) {
      ReferenceCoordinates behind = guess;
      behind[k] -= kDifference;
      local.along[k] = 1 / kDifference * (here - offset_at(behind));
    }
    if (local.determinant() != 0) frame = local;  // It is zero at an apex.
    const Point change = frame.metric(dimension) * (wanted - here);
    guess = guess + change;
    if (!std::isfinite(length(change))) break;
    if (length(change) <= kConverged) return guess;
  }
  return std::nullopt;
}

bool is_affine_face(const Corners& face, double noise) {
  return !face.shape.is_tensor() || small_twist(face[0], face[1], face[2], face[3], noise);
}

bool is_affine_element(const Corners& element, double noise) {
  const ElementShape shape = element.shape;
  if (shape.is_always_affine()) return true;
  const bool is_polygon = shape.dimension() == 2;
  std::array<Point, kMaxFaces> twists;
  int count = 0;
  for (int face = 0; face < (is_polygon ? 1 : shape.faces()); ++face) {
    if (!is_polygon && !shape.face(face).is_tensor()) continue;
    const auto corner = [&](int k) -> const Point& {
      return element[is_polygon ? k : shape.face_vertex(face, k)];
    };
    const std::optional<Point> twist = small_twist(corner(0), corner(1), corner(2), corner(3), noise);
    if (!twist) return false;
    if (*twist != Point{}) twists[count++] = *twist;
  }
  if (count == 0) return true;
  // What is noise beside the width of a thin element may be much of its height.
  const Metric metric = element.tangents().metric(shape.dimension());
  return std::ranges::all_of(std::span(twists).first(count), [&](const Point& twist) {
    const double share = length(metric * twist);
    return share <= kStraightness || share <= steepness(metric) * element.bounds().round_off();
  });
}

bool is_nearly_affine(const Corners& element) {
  constexpr double kMostChange = 0.9;
  const ElementShape shape = element.shape;
  // The tangents of the other shapes are everywhere means of their edges.
  if (shape == ElementShape::pyramid()) return false;
  const AxisEdges& edges = axis_edges(shape);
  const Metric metric = element.tangents().metric(shape.dimension());
  for (int axis = 0; axis < shape.dimension(); ++axis)
    for (const auto& [from, to] : std::span(edges[axis].ends).first(edges[axis].count)) {
      Point change = metric * (element[to] - element[from]);
      --change[axis];
      if (!(std::abs(change[0]) + std::abs(change[1]) + std::abs(change[2]) < kMostChange)) return false;
    }
  return true;
}

}  // namespace opflow
