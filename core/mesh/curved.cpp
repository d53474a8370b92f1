#include <opflow/core/mesh/curved.hpp>

#include <ranges>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/geometry.hpp>

namespace opflow {
namespace {

using namespace points;

std::optional<ReferenceCoordinates> invert_map(ElementShape shape, int order, std::span<const Point> nodes,
                                               const Point& point, ReferenceCoordinates guess) {
  constexpr int kMostSteps = 30;
  constexpr double kConverged = 1e-9;
  // Far from the origin, the rounding of a position would be a step that never gets small enough.
  std::vector<Point> around(nodes.begin(), nodes.end());
  for (Point& node : around) node = node - point;
  for (int step = 0; step < kMostSteps; ++step) {
    const MapSample sample = CurvedMap(shape, order, shape.point(guess)).at(around, 0);
    double moved = 0;
    for (int k = 0; k < shape.dimension(); ++k) {
      const double by = -dot(sample.cofactors[k], sample.position) / sample.measure;
      guess[k] += by;
      moved += std::abs(by);
    }
    if (!std::isfinite(moved)) break;
    if (moved <= kConverged) return guess;
  }
  return std::nullopt;
}

}  // namespace

Point MapSample::face_vector(int face) const {
  return -shape.height_ratio(face) * depth_gradient(shape, face, cofactors);
}

CurvedMap::CurvedMap(ElementShape shape, int order, const Matrix& points)
    : shape_(shape), values_(lattice_interpolation(shape, order, points)) {
  derivatives_.fill(Matrix(values_.rows, values_.columns));
  std::ranges::move(lattice_derivatives(shape, order, points), derivatives_.begin());
}

/// Offsets from one node keep their digits in a small element far from the origin.
Tangents CurvedMap::tangents(std::span<const Point> nodes, int point) const {
  ensure(std::ssize(nodes) == values_.columns, "a map has a node for each point of its lattice");
  const auto& [first, second, third] = derivatives_;
  Point a{}, b{}, c{};
  for (int i = 1; i < values_.columns; ++i) {
    const Point step = nodes[i] - nodes[0];
    a = a + first(point, i) * step;
    b = b + second(point, i) * step;
    c = c + third(point, i) * step;
  }
  Tangents tangents;
  std::copy_n(std::array{a, b, c}.begin(), shape_.dimension(), tangents.along.begin());
  return tangents;
}

double CurvedMap::measure(std::span<const Point> nodes, int point) const {
  return shape_.measure() * tangents(nodes, point).determinant();
}

MapSample CurvedMap::at(std::span<const Point> nodes, int point) const {
  const Tangents along = tangents(nodes, point);
  Point offset{};
  for (int i = 1; i < values_.columns; ++i) offset = offset + values_(point, i) * (nodes[i] - nodes[0]);
  return {shape_, nodes[0] + offset, shape_.measure() * along.determinant(),
          along.cofactors(shape_.dimension(), shape_.measure())};
}

Point Bends::straight_position(const Corners& corners, int node) const {
  Point sum{};
  for (int k = 0; k < corners.shape.vertices(); ++k) sum = sum + lattice_.points(node, k) * corners[k];
  return sum;
}

bool Bends::at(const Corners& corners, int node, const Point& position) const {
  Bounds bounds;
  for (int k = 0; k < corners.shape.vertices(); ++k)
    if (lattice_.points(node, k) > 0) bounds.include(corners[k]);
  return length(position - straight_position(corners, node)) > bounds.straightness();
}

bool Bends::any(const Corners& corners, std::span<const Point> nodes, std::optional<int> face) const {
  const auto is_bent = [&](int node) { return at(corners, node, nodes[node]); };
  return face ? std::ranges::any_of(lattice_.on_faces[*face][0], is_bent)
              : std::ranges::any_of(std::views::iota(0, static_cast<int>(nodes.size())), is_bent);
}

bool is_bent(const ElementTable& elements, std::int64_t element, std::optional<int> face) {
  return elements.geometric_order > 1 && !elements.is_affine(element) &&
         Bends(elements.shape_of(element), elements.geometric_order)
             .any(elements.corners_of(element), elements.nodes_of(element), face);
}

std::int64_t count_bent(const ElementTable& elements) {
  std::int64_t count = 0;
  for (const ElementBlock& block : elements.blocks)
    for (std::int32_t e = block.first; e < block.curved_end; ++e) count += is_bent(elements, e) ? 1 : 0;
  return count;
}

std::optional<ReferenceCoordinates> coordinates_in(const ElementTable& elements, std::int64_t element,
                                                   const Point& point) {
  const Corners corners = elements.corners_of(element);
  const Tangents tangents = corners.tangents();
  const std::optional<ReferenceCoordinates> straight = corners.coordinates_of(point, tangents);
  if (!is_bent(elements, element)) return straight;
  return invert_map(corners.shape, elements.geometric_order, elements.nodes_of(element), point,
                    straight.value_or(tangents.metric(elements.dimension()) * (point - corners[0])));
}

}  // namespace opflow
