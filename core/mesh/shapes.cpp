#include <opflow/core/mesh/shapes.hpp>

#include <fmt/core.h>

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/quadrature.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {
namespace {

using namespace points;

/// The largest determinant that round-off in the corners could give to a flat element.
double flatness_threshold(int dimension, const std::array<Point, 4>& corners) {
  const Bounds bounds(dimension, corners);
  Point extent = bounds.extent();
  std::ranges::sort(extent, std::greater());
  double threshold = bounds.round_off();
  for (int k = 0; k < dimension - 1; ++k) threshold *= extent[k];
  return threshold;
}

/// The pairs of curved nodes that change places when vertices 0 and 1 do.
std::vector<std::pair<int, int>> mirror_pairs(int dimension, int order) {
  const std::vector<LatticePoint> nodes = lattice(dimension, order);
  std::vector<std::pair<int, int>> pairs;
  for (const LatticePoint& node : nodes)
    if (node[0] < node[1])
      pairs.emplace_back(index_of(nodes, node), index_of(nodes, {node[1], node[0], node[2], node[3]}));
  return pairs;
}

double positive_measure(const MeshDescription& mesh, const CurvedMap& map, std::int64_t element, int point) {
  const double measure = map.at(nodes_of(mesh, element), point).measure;
  if (measure > 0 && std::isfinite(measure)) return measure;
  reject(mesh,
         fmt::format("curved element {} folds over itself: its Jacobian changes sign", tag_of(mesh, element)),
         "refine the mesh there, or let Gmsh repair it with -optimize_ho");
}

double curved_measure(const MeshDescription& mesh) {
  const int dimension = mesh.dimension;
  const Quadrature& rule = quadrature(dimension, dimension * (mesh.geometric_order - 1));
  const CurvedMap inside(dimension, mesh.geometric_order, rule.points);
  // Elements mostly fold at their corners and edges, where the rule has no points.
  const CurvedMap on_lattice(
      dimension, mesh.geometric_order,
      barycentric_coordinates(lattice(dimension, 2 * mesh.geometric_order), dimension));
  long double sum = 0;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    for (int i = 0; i < on_lattice.size(); ++i) positive_measure(mesh, on_lattice, element, i);
    for (int i = 0; i < inside.size(); ++i)
      sum += rule.weights[i] * positive_measure(mesh, inside, element, i);
  }
  return static_cast<double>(sum);
}

}  // namespace

void flatten(MeshDescription& mesh) {
  if (mesh.dimension == 3) return;
  Bounds bounds;
  for (const std::int32_t vertex : mesh.elements) bounds.include(mesh.vertices[vertex]);
  for (const Point& node : mesh.curved_nodes) bounds.include(node);
  const double tolerance = bounds.straightness();
  for (int axis = mesh.dimension; axis < 3; ++axis) {
    if (bounds.extent()[axis] > tolerance && mesh.dimension == 1)
      reject(mesh, "the mesh has no triangles, and its segments are not parallel to the x axis",
             "Gmsh saves only what is in a physical group: add a Physical Surface and mesh with -2. "
             "For a 1-D problem, lay the segments along x");
    if (bounds.extent()[axis] > tolerance)
      reject(mesh, "the mesh has no tetrahedra, and its triangles are not parallel to the x-y plane",
             "Gmsh saves only what is in a physical group: add a Physical Volume and mesh with -3. "
             "For a 2-D problem, turn the triangles into the x-y plane");
    for (Point& vertex : mesh.vertices) vertex[axis] = 0;
    for (Point& node : mesh.curved_nodes) node[axis] = 0;
  }
}

void pin_corners(MeshDescription& mesh) {
  if (mesh.geometric_order == 1) return;
  const std::vector<LatticePoint> nodes = lattice(mesh.dimension, mesh.geometric_order);
  for (int k = 0; k <= mesh.dimension; ++k) {
    LatticePoint corner{};
    corner[k] = mesh.geometric_order;
    const int i = index_of(nodes, corner);
    for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
      const std::array<Point, 4> corners = mesh.corners(element);
      Point& node = mesh.curved_nodes[element * nodes.size() + i];
      if (length(node - corners[k]) > Bounds(mesh.dimension, corners).straightness())
        reject(mesh,
               fmt::format("curved node {} of element {} is its corner {}, but lies {:.3g} from that vertex",
                           i, tag_of(mesh, element), k, length(node - corners[k])),
               "list the nodes by the corners that they lie between: 0, 1, 01, 2, 02, 12, 012, 3, 03 ...");
      node = corners[k];
    }
  }
}

void orient(MeshDescription& mesh) {
  constexpr std::array kMeasures{"length", "area", "volume"};
  const int dimension = mesh.dimension;
  const auto mirrored = mirror_pairs(dimension, mesh.geometric_order);
  const int nodes = lattice_size(dimension, mesh.geometric_order);
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    const std::array<Point, 4> corners = mesh.corners(element);
    const double determinant = Tangents(dimension, corners).determinant();
    if (!std::isnormal(determinant) || std::abs(determinant) <= flatness_threshold(dimension, corners))
      reject(mesh,
             fmt::format("element {} at ({}, {}, {}) is degenerate: its {} is lost in round-off",
                         tag_of(mesh, element), corners[0][0], corners[0][1], corners[0][2],
                         kMeasures[dimension - 1]),
             "look for repeated or misplaced nodes, and mesh that part again");
    if (determinant > 0) continue;
    std::swap(mesh.elements[element * (dimension + 1)], mesh.elements[element * (dimension + 1) + 1]);
    if (mesh.geometric_order == 1) continue;
    for (const auto& [a, b] : mirrored)
      std::swap(mesh.curved_nodes[element * nodes + a], mesh.curved_nodes[element * nodes + b]);
  }
}

void straighten(MeshDescription& mesh) {
  if (mesh.geometric_order == 1) return;
  const Bends bends(mesh.dimension, mesh.geometric_order);
  const int count = lattice_size(mesh.dimension, mesh.geometric_order);
  bool any_bent = false;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    const std::array<Point, 4> corners = mesh.corners(element);
    for (int i = 0; i < count; ++i) {
      Point& node = mesh.curved_nodes[element * count + i];
      if (bends.at(corners, i, node))
        any_bent = true;
      else
        node = bends.straight_position(corners, i);
    }
  }
  if (any_bent) return;
  mesh.geometric_order = 1;
  mesh.curved_nodes = std::vector<Point>();
}

std::span<const Point> nodes_of(const MeshDescription& mesh, std::int64_t element) {
  const std::size_t each = mesh.curved_nodes.size() / mesh.element_count();
  return std::span(mesh.curved_nodes).subspan(element * each, each);
}

double total_measure(const MeshDescription& mesh) {
  if (mesh.geometric_order > 1) return curved_measure(mesh);
  long double sum = 0;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element)
    sum += Tangents(mesh.dimension, mesh.corners(element)).determinant();
  return static_cast<double>(sum) * reference_measure(mesh.dimension);
}

}  // namespace opflow
