#include <opflow/core/mesh/shapes.hpp>

#include <fmt/core.h>

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/quadrature.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {
namespace {

using namespace points;

/// Mesh generators place nodes by iteration, so a straight line is only straight to this share of its length.
constexpr double kStraightness = 1e-8;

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

/// The Jacobian determinant of a curved element at a fixed set of points.
class Jacobians {
 public:
  Jacobians(const MeshDescription& mesh, const Matrix& points)
      : mesh_(mesh), derivatives_(lattice_derivatives(mesh.dimension, mesh.geometric_order, points)) {}

  int size() const { return derivatives_[0].rows; }

  double positive_at(std::int64_t element, int point) const {
    const int count = derivatives_[0].columns;
    const Point* nodes = &mesh_.curved_nodes[element * count];
    Tangents tangents;
    for (int axis = 0; axis < mesh_.dimension; ++axis) {
      Point sum{};
      for (int i = 1; i < count; ++i) sum = sum + derivatives_[axis](point, i) * (nodes[i] - nodes[0]);
      tangents.along[axis] = sum;
    }
    const double determinant = tangents.determinant();
    if (determinant > 0 && std::isfinite(determinant)) return determinant;
    mesh_.refuse(
        fmt::format("curved element {} folds over itself: its Jacobian changes sign", mesh_.tag(element)),
        "refine the mesh there, or let Gmsh repair it with -optimize_ho");
  }

 private:
  const MeshDescription& mesh_;
  std::vector<Matrix> derivatives_;
};

double curved_measure(const MeshDescription& mesh) {
  const int dimension = mesh.dimension;
  const Quadrature rule = quadrature(dimension, dimension * (mesh.geometric_order - 1));
  const Jacobians inside(mesh, rule.points);
  // Elements mostly fold at their corners and edges, where the rule has no points.
  const Jacobians on_lattice(
      mesh, barycentric_coordinates(lattice(dimension, 2 * mesh.geometric_order), dimension));
  long double sum = 0;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    for (int i = 0; i < on_lattice.size(); ++i) on_lattice.positive_at(element, i);
    for (int i = 0; i < inside.size(); ++i) sum += rule.weights[i] * inside.positive_at(element, i);
  }
  return static_cast<double>(sum) * reference_measure(dimension);
}

}  // namespace

void flatten(MeshDescription& mesh) {
  if (mesh.dimension == 3) return;
  Bounds bounds;
  for (const std::int32_t vertex : mesh.elements) bounds.include(mesh.vertices[vertex]);
  for (const Point& node : mesh.curved_nodes) bounds.include(node);
  const double tolerance = kStraightness * length(bounds.extent()) + bounds.round_off();
  for (int axis = mesh.dimension; axis < 3; ++axis) {
    if (bounds.extent()[axis] > tolerance && mesh.dimension == 1)
      mesh.refuse("the mesh has no triangles, and its segments are not parallel to the x axis",
                  "Gmsh saves only what is in a physical group: add a Physical Surface and mesh with -2. "
                  "For a 1-D problem, lay the segments along x");
    if (bounds.extent()[axis] > tolerance)
      mesh.refuse("the mesh has no tetrahedra, and its triangles are not parallel to the x-y plane",
                  "Gmsh saves only what is in a physical group: add a Physical Volume and mesh with -3. "
                  "For a 2-D problem, turn the triangles into the x-y plane");
    for (Point& vertex : mesh.vertices) vertex[axis] = 0;
    for (Point& node : mesh.curved_nodes) node[axis] = 0;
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
      mesh.refuse(fmt::format("element {} at ({}, {}, {}) is degenerate: its {} is lost in round-off",
                              mesh.tag(element), corners[0][0], corners[0][1], corners[0][2],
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
  const Matrix weights =
      barycentric_coordinates(lattice(mesh.dimension, mesh.geometric_order), mesh.dimension);
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    const std::array<Point, 4> corners = mesh.corners(element);
    const Bounds bounds(mesh.dimension, corners);
    const double tolerance = kStraightness * length(bounds.extent()) + bounds.round_off();
    for (int i = 0; i < weights.rows; ++i) {
      Point offset = mesh.curved_nodes[element * weights.rows + i];
      for (int k = 0; k < weights.columns; ++k) offset = offset - weights(i, k) * corners[k];
      if (length(offset) > tolerance) return;
    }
  }
  mesh.geometric_order = 1;
  mesh.curved_nodes = std::vector<Point>();
}

double total_measure(const MeshDescription& mesh) {
  if (mesh.geometric_order > 1) return curved_measure(mesh);
  long double sum = 0;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element)
    sum += Tangents(mesh.dimension, mesh.corners(element)).determinant();
  return static_cast<double>(sum) * reference_measure(mesh.dimension);
}

}  // namespace opflow
