#include <opflow/core/mesh/corners.hpp>

namespace opflow {
namespace {

using namespace points;

/// By reference axis: the vertices at the ends of each edge that runs along it.
using AxisEdges = std::array<std::vector<std::pair<int, int>>, 3>;

AxisEdges find_axis_edges(ElementShape shape) {
  AxisEdges edges;
  for (int axis = 0; axis < shape.dimension(); ++axis)
    for (int from = 0; from < shape.vertices(); ++from) {
      ReferenceCoordinates end = shape.vertex(from);
      ++end[axis];
      for (int to = 0; to < shape.vertices(); ++to)
        if (shape.vertex(to) == end) edges[axis].emplace_back(from, to);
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

/// What keeps a quadrilateral from being a parallelogram. Each symmetry changes its sign at most.
Point twist_of(const Corners& face) {
  return face.shape.is_tensor() ? (face[0] + face[2]) - (face[1] + face[3]) : Point{};
}

}  // namespace

Tangents Corners::mean_edges() const {
  const AxisEdges& edges = axis_edges(shape);
  Tangents tangents;
  for (int k = 0; k < shape.dimension(); ++k) {
    Point sum{};
    for (const auto& [from, to] : edges[k]) sum = sum + (at[to] - at[from]);
    tangents.along[k] = 1.0 / static_cast<double>(edges[k].size()) * sum;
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
  const Point twist = twist_of(face);
  if (twist == Point{}) return true;
  const Bounds bounds = face.bounds();
  return length(twist) <= std::min(bounds.straightness(), noise + bounds.round_off());
}

bool is_affine_element(const Corners& element, double noise) {
  const ElementShape shape = element.shape;
  if (shape.is_always_affine()) return true;
  const int count = shape.dimension() == 2 ? 1 : shape.faces();
  double most = 0;
  std::array<Point, kMaxFaces> twists{};
  for (int k = 0; k < count; ++k) {
    const Corners polygon = shape.dimension() == 2 ? element : element.face(k);
    if (!is_affine_face(polygon, noise)) return false;
    twists[k] = twist_of(polygon);
    most = std::max(most, dot(twists[k], twists[k]));
  }
  if (most == 0) return true;
  // What is noise beside the width of a thin element may be much of its height.
  const Metric metric = element.tangents().metric(shape.dimension());
  const double tolerance = kStraightness + steepness(metric) * element.bounds().round_off();
  return std::ranges::all_of(twists, [&](const Point& twist) { return length(metric * twist) <= tolerance; });
}

}  // namespace opflow
