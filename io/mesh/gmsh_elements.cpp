#include <opflow/io/mesh/gmsh_elements.hpp>

#include <cmath>
#include <map>

#include <fmt/core.h>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {
namespace {

using namespace points;

constexpr ElementShape kPoint = ElementShape::simplex(0), kSegment = ElementShape::simplex(1),
                       kTriangle = ElementShape::simplex(2), kTetrahedron = ElementShape::simplex(3),
                       kQuad = ElementShape::quadrilateral(), kHexahedron = ElementShape::hexahedron(),
                       kPrism = ElementShape::prism(), kPyramid = ElementShape::pyramid();

// clang-format off
constexpr auto kTypes = std::to_array<GmshType>({
    {15, kPoint, 1, 1},
    {1, kSegment, 1, 2}, {8, kSegment, 2, 3}, {26, kSegment, 3, 4}, {27, kSegment, 4, 5},
    {2, kTriangle, 1, 3}, {9, kTriangle, 2, 6}, {21, kTriangle, 3, 10}, {23, kTriangle, 4, 15},
    {3, kQuad, 1, 4}, {10, kQuad, 2, 9}, {36, kQuad, 3, 16}, {37, kQuad, 4, 25},
    {4, kTetrahedron, 1, 4}, {11, kTetrahedron, 2, 10}, {29, kTetrahedron, 3, 20}, {30, kTetrahedron, 4, 35},
    {5, kHexahedron, 1, 8}, {12, kHexahedron, 2, 27}, {92, kHexahedron, 3, 64}, {93, kHexahedron, 4, 125},
    {6, kPrism, 1, 6}, {13, kPrism, 2, 18}, {90, kPrism, 3, 40}, {91, kPrism, 4, 75},
    {7, kPyramid, 1, 5}, {14, kPyramid, 2, 14}, {118, kPyramid, 3, 30}, {119, kPyramid, 4, 55},
    // Incomplete.
    {20, kTriangle, 3, 9}, {22, kTriangle, 4, 12},
    {16, kQuad, 2, 8}, {39, kQuad, 3, 12}, {40, kQuad, 4, 16},
    {137, kTetrahedron, 3, 16}, {32, kTetrahedron, 4, 22},
    {17, kHexahedron, 2, 20}, {99, kHexahedron, 3, 32}, {100, kHexahedron, 4, 44},
    {18, kPrism, 2, 15}, {111, kPrism, 3, 24}, {112, kPrism, 4, 33},
    {19, kPyramid, 2, 13}, {125, kPyramid, 3, 21}, {126, kPyramid, 4, 29},
});
// clang-format on

/// How Gmsh goes through a shape: first its vertices, then the nodes inside each edge, each face and itself.
struct Numbering {
  std::vector<std::array<int, 2>> edges;
  std::vector<std::vector<int>> faces = {};
  /// The nodes inside form the same shape, at an order that is lower by this much.
  int rim = 0;
};

const Numbering& numbering_of(ElementShape shape) {
  static const std::map<ElementShape, Numbering> all{
      {kSegment, {.edges = {{0, 1}}}},
      {kTriangle, {.edges = {{0, 1}, {1, 2}, {2, 0}}, .rim = 3}},
      {kQuad, {.edges = {{0, 1}, {1, 2}, {2, 3}, {3, 0}}, .rim = 2}},
      {kTetrahedron,
       {.edges = {{0, 1}, {1, 2}, {2, 0}, {3, 0}, {3, 2}, {3, 1}},
        .faces = {{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {3, 1, 2}},
        .rim = 4}},
      {kHexahedron,
       {.edges =
            {{0, 1}, {0, 3}, {0, 4}, {1, 2}, {1, 5}, {2, 3}, {2, 6}, {3, 7}, {4, 5}, {4, 7}, {5, 6}, {6, 7}},
        .faces = {{0, 3, 2, 1}, {0, 1, 5, 4}, {0, 4, 7, 3}, {1, 2, 6, 5}, {2, 3, 7, 6}, {4, 5, 6, 7}},
        .rim = 2}},
      {kPrism,
       {.edges = {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 4}, {2, 5}, {3, 4}, {3, 5}, {4, 5}},
        .faces = {{0, 2, 1}, {3, 4, 5}, {0, 1, 4, 3}, {0, 3, 5, 2}, {1, 2, 5, 4}}}},
      {kPyramid,
       {.edges = {{0, 1}, {0, 3}, {0, 4}, {1, 2}, {1, 4}, {2, 3}, {2, 4}, {3, 4}},
        .faces = {{0, 1, 4}, {3, 0, 4}, {1, 2, 4}, {2, 3, 4}, {0, 3, 2, 1}},
        .rim = 3}}};
  return all.at(shape);
}

std::vector<Point> nodes_inside(ElementShape shape, int order);

/// Those of a complete element, in Gmsh's order, and in steps of the lattice from vertex 0.
std::vector<Point> nodes_in_order(ElementShape shape, int order) {
  if (order <= 0) return std::vector<Point>(order == 0 ? 1 : 0);
  const auto& [edges, faces, rim] = numbering_of(shape);
  std::vector<Point> nodes;
  nodes.reserve(shape.nodes(order));
  for (int k = 0; k < shape.vertices(); ++k) nodes.push_back(order * shape.vertex(k));
  for (const auto& [from, to] : edges)
    for (int step = 1; step < order; ++step)
      nodes.push_back((order - step) * shape.vertex(from) + step * shape.vertex(to));
  for (const std::vector<int>& face : faces) {
    const Point origin = shape.vertex(face[0]);
    for (const Point& steps : nodes_inside(face.size() == 3 ? kTriangle : kQuad, order))
      nodes.push_back(order * origin + steps[0] * (shape.vertex(face[1]) - origin) +
                      steps[1] * (shape.vertex(face.back()) - origin));
  }
  if (shape != kSegment) std::ranges::copy(nodes_inside(shape, order), std::back_inserter(nodes));
  return nodes;
}

std::vector<Point> nodes_inside(ElementShape shape, int order) {
  std::vector<Point> nodes;
  if (shape == kPrism) {
    for (const Point& across : nodes_inside(kTriangle, order))
      for (const Point& along : nodes_in_order(kSegment, order - 2))
        nodes.push_back({across[0], across[1], along[0] + 1});
    return nodes;
  }
  nodes = nodes_in_order(shape, order - numbering_of(shape).rim);
  for (Point& node : nodes)
    for (int axis = 0; axis < shape.dimension(); ++axis) ++node[axis];
  return nodes;
}

/// How near a point is to one end of an edge: 1 there, and 0 on the faces that touch only the other end.
double nearness(ElementShape shape, const ReferenceCoordinates& at, int end, int other_end) {
  double least = 1;
  for (int face = 0; face < shape.faces(); ++face)
    if (shape.depth(face, shape.vertex(end)) > shape.depth(face, shape.vertex(other_end)))
      least = std::min(least, shape.depth(face, at));
  return least;
}

/// The weights of the given nodes in a point that an incomplete element lacks. Each edge's departure from a
/// straight line fades away from it as the edge's quadratic bubble does. That is exact for quadratic maps,
/// and is transfinite interpolation on quadrilaterals and hexahedra. A face depends on its own edges alone,
/// and in no order, so the elements on its two sides agree.
void blend_edges(const GmshType& type, const ReferenceCoordinates& at, std::span<double> weights) {
  const auto straight = type.shape.vertex_functions(at);
  std::copy_n(straight.begin(), type.shape.vertices(), weights.begin());
  int first_node = type.shape.vertices();
  for (const auto& [from, to] : numbering_of(type.shape).edges) {
    // A pyramid's apex is always `to`, as it must be for this to be the bubble.
    const double along = nearness(type.shape, at, to, from), bubble = straight[from] * along;
    // The point is level with two places on the edge, which are one if the faces at its ends are parallel.
    for (const double t : {along, 1 - nearness(type.shape, at, from, to)}) {
      const auto step = static_cast<int>(std::lround(t * type.order));
      if (step == 0 || step == type.order) continue;
      const double share = 0.5 * bubble / (t * (1 - t));
      weights[first_node + step - 1] += share;
      weights[from] -= share * (1 - t);
      weights[to] -= share * t;
    }
    first_node += type.order - 1;
  }
}

struct LatticeMap {
  Matrix weights;
  /// By point of the lattice: Gmsh's node there, which an incomplete element may lack.
  std::vector<int> nodes;
};

LatticeMap build_lattice_map(const GmshType& type) {
  const Matrix& points = lattice(type.shape, type.order).points;
  const std::vector<Point> theirs = nodes_in_order(type.shape, type.order);
  LatticeMap map{Matrix(points.rows, type.nodes), {}};
  for (int i = 0; i < points.rows; ++i) {
    const ReferenceCoordinates at = type.shape.coordinates(points, i);
    Point steps = type.order * at;
    for (double& step : steps) step = std::round(step);
    const int node = map.nodes.emplace_back(std::ranges::find(theirs, steps) - theirs.begin());
    if (node < type.nodes)
      map.weights(i, node) = 1;
    else
      blend_edges(type, at, std::span(map.weights.values).subspan(i * type.nodes, type.nodes));
  }
  return map;
}

const LatticeMap& lattice_map(const GmshType& type) {
  static Memo<int, LatticeMap> built;
  return built.get(type.number, [&] { return build_lattice_map(type); });
}

}  // namespace

const GmshType& gmsh_type(int number, const Scanner& in) {
  const auto* const found = std::ranges::find(kTypes, number, &GmshType::number);
  if (found == kTypes.end())
    in.refuse(fmt::format("element type {} is none of Gmsh's elements of order 1 to 4", number),
              "mesh with -order 4 or less");
  return *found;
}

const GmshType* gmsh_type_with(ElementShape shape, int nodes) {
  const auto* const found = std::ranges::find_if(
      kTypes, [&](const GmshType& type) { return type.shape == shape && type.nodes == nodes; });
  return found == kTypes.end() ? nullptr : found;
}

Point gmsh_vertex(ElementShape shape, int vertex) {
  const auto [x, y, z] = shape.vertex(vertex);
  if (shape == kTriangle || shape == kTetrahedron) return {x, y, z};
  if (shape == kPrism) return {x, y, 2 * z - 1};
  if (shape == kPyramid) return {2 * x - 1 + z, 2 * y - 1 + z, z};
  Point centred{x, y, z};
  for (int axis = 0; axis < shape.dimension(); ++axis) centred[axis] = 2 * centred[axis] - 1;
  return centred;
}

const Matrix& to_lattice(const GmshType& type) { return lattice_map(type).weights; }

void append_curved_nodes(const GmshType& type, std::span<const std::int32_t> nodes,
                         const std::vector<Point>& points, std::vector<Point>& curved_nodes) {
  const LatticeMap& map = lattice_map(type);
  for (int i = 0; i < map.weights.rows; ++i) {
    if (map.nodes[i] < type.nodes) {
      curved_nodes.push_back(points[nodes[map.nodes[i]]]);
      continue;
    }
    // Offsets lose no digits far from the origin.
    const Point& origin = points[nodes[0]];
    Point offset{};
    for (int j = 1; j < type.nodes; ++j) offset = offset + map.weights(i, j) * (points[nodes[j]] - origin);
    curved_nodes.push_back(origin + offset);
  }
}

}  // namespace opflow
