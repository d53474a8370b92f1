#include <opflow/io/mesh/gmsh_elements.hpp>

#include <numeric>

#include <fmt/core.h>

#include <opflow/core/element/simplex.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {
namespace {

using namespace points;

constexpr auto kTypes = std::to_array<GmshType>({
    {15, 0, 1, 1},  // point
    {1, 1, 1, 2},
    {8, 1, 2, 3},
    {26, 1, 3, 4},
    {27, 1, 4, 5},  // segments
    {2, 2, 1, 3},
    {9, 2, 2, 6},
    {21, 2, 3, 10},
    {23, 2, 4, 15},  // triangles
    {20, 2, 3, 9},
    {22, 2, 4, 12},  // without interior nodes
    {4, 3, 1, 4},
    {11, 3, 2, 10},
    {29, 3, 3, 20},
    {30, 3, 4, 35},  // tetrahedra
});

constexpr Nesting kGmshNesting{.edges = {{{0, 1}, {1, 2}, {2, 0}, {3, 0}, {3, 2}, {3, 1}}},
                               .faces = {{{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {3, 1, 2}}}};

/// Empty for a type that is none of the common other shapes.
std::string_view other_shape(int type) {
  const auto is_among = [&](std::initializer_list<int> types) { return std::ranges::count(types, type) > 0; };
  if (is_among({3, 10, 16, 36, 37, 39, 40})) return "quadrilaterals";
  if (is_among({5, 12, 17, 92, 93})) return "hexahedra";
  if (is_among({6, 13, 18, 90, 91})) return "prisms";
  return is_among({7, 14, 19, 118, 119}) ? "pyramids" : "";
}

int index_of(const std::vector<LatticePoint>& points, const LatticePoint& point) {
  return static_cast<int>(std::ranges::find(points, point) - points.begin());
}

/// Places an interior node of a triangle from its edge nodes: each edge's departure from a straight line
/// fades inward as the product of its two vertices' weights. That is exact for quadratic shapes.
Point blend_inward(const LatticePoint& inner, const std::vector<LatticePoint>& points, const Point* nodes) {
  const int order = inner[0] + inner[1] + inner[2];
  const auto straight = [&](const LatticePoint& point) {
    Point sum{};
    for (int v = 0; v < 3; ++v) {
      LatticePoint corner{};
      corner[v] = order;
      sum = sum + static_cast<double>(point[v]) / order * nodes[index_of(points, corner)];
    }
    return sum;
  };
  Point position = straight(inner);
  for (int a = 0; a < 3; ++a) {
    for (const int b : {(a + 1) % 3, (a + 2) % 3}) {
      LatticePoint on_edge{};
      on_edge[a] = inner[a];
      on_edge[b] = order - inner[a];
      position =
          position + 0.5 * inner[b] / on_edge[b] * (nodes[index_of(points, on_edge)] - straight(on_edge));
    }
  }
  return position;
}

}  // namespace

const GmshType& gmsh_type(int number, const Scanner& in) {
  const auto* const found = std::ranges::find(kTypes, number, &GmshType::number);
  if (found != kTypes.end()) return *found;
  if (const std::string_view shape = other_shape(number); !shape.empty())
    in.refuse(
        fmt::format(
            "the mesh has {} (element type {}), but only segments, triangles and tetrahedra are supported",
            shape, number),
        "mesh without quadrilaterals and hexahedra: set Quads = 0 in a BoundaryLayer field, remove "
        "Recombine, "
        "and set Mesh.RecombineAll and Mesh.SubdivisionAlgorithm to 0");
  in.refuse(fmt::format("element type {} is not a segment, triangle or tetrahedron of order 1 to 4", number),
            "mesh with -order 4 or less, Mesh.SecondOrderIncomplete = 0 and no Recombine");
}

const GmshType* gmsh_type_with(int dimension, int nodes) {
  const auto* const found = std::ranges::find_if(
      kTypes, [&](const GmshType& type) { return type.dimension == dimension && type.nodes == nodes; });
  return found == kTypes.end() ? nullptr : found;
}

Matrix to_lattice(const GmshType& type) {
  std::vector<std::int32_t> nodes(type.nodes);
  std::iota(nodes.begin(), nodes.end(), 0);
  Matrix weights(ElementShape::simplex(type.dimension).nodes(type.order), type.nodes);
  for (const std::int32_t node : nodes) {
    // Values are placed as coordinates are.
    std::vector<Point> unit(type.nodes);
    unit[node][0] = 1;
    const std::vector<Point> placed = curved_nodes(type, nodes, unit);
    for (int i = 0; i < weights.rows; ++i) weights(i, node) = placed[i][0];
  }
  return weights;
}

std::vector<Point> curved_nodes(const GmshType& type, std::span<const std::int32_t> nodes,
                                const std::vector<Point>& points) {
  const std::vector<LatticePoint> ours = simplex_lattice(type.dimension, type.order);
  const std::vector<LatticePoint> theirs = nested_order(type.dimension, type.order, kGmshNesting);
  std::vector<int> places(theirs.size());
  std::ranges::transform(theirs, places.begin(),
                         [&](const LatticePoint& point) { return index_of(ours, point); });

  std::vector<Point> result(nodes.size() / type.nodes * ours.size());
  for (std::size_t element = 0; element < nodes.size() / type.nodes; ++element) {
    Point* const placed = &result[element * ours.size()];
    for (int i = 0; i < std::ssize(theirs); ++i)
      placed[places[i]] =
          i < type.nodes ? points[nodes[element * type.nodes + i]] : blend_inward(theirs[i], ours, placed);
  }
  return result;
}

}  // namespace opflow
