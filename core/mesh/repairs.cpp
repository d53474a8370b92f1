// Checks and repairs that look at one element at a time.
#include <fmt/core.h>

#include <opflow/core/element/quadrature.hpp>
#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/curved.hpp>

namespace opflow {
namespace {

using namespace points;

/// The largest determinant that round-off in the corners could give to a flat element.
double flatness_threshold(const Corners& corners) {
  const Bounds bounds = corners.bounds();
  Point extent = bounds.extent();
  std::ranges::sort(extent, std::greater());
  double threshold = bounds.round_off();
  for (int k = 0; k < corners.shape.dimension() - 1; ++k) threshold *= extent[k];
  return threshold;
}

/// Exchanges each of the entries from `first` on with its partner.
void swap_partners(auto first, std::span<const int> partners) {
  for (int i = 0; i < std::ssize(partners); ++i)
    if (i < partners[i]) std::swap(first[i], first[partners[i]]);
}

double positive_measure(const MeshDescription& mesh, const CurvedMap& map, std::int64_t element, int point) {
  const double measure = map.at(nodes_of(mesh, element), point).measure;
  if (measure > 0 && std::isfinite(measure)) return measure;
  reject(mesh,
         fmt::format("curved element {} folds over itself: its Jacobian changes sign", tag_of(mesh, element)),
         "refine the mesh there, or let Gmsh repair it with -optimize_ho");
}

double curved_measure(const MeshDescription& mesh) {
  const ElementShape shape = shape_of(mesh);
  const int order = mesh.geometric_order;
  const Quadrature& rule = quadrature(shape, shape.jacobian_degree(order));
  const CurvedMap inside(shape, order, rule.points);
  // Elements mostly fold at their corners and edges, where the rule has no points.
  const CurvedMap on_lattice(shape, order, lattice(shape, 2 * order).points);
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
  const bool is_line = mesh.dimension == 1;
  const char* const fix =
      is_line ? "Surface and mesh with -2. For a 1-D problem, lay the elements along x"
              : "Volume and mesh with -3. For a 2-D problem, turn the elements into the x-y plane";
  for (int axis = mesh.dimension; axis < 3; ++axis) {
    if (bounds.extent()[axis] > tolerance)
      reject(mesh,
             fmt::format("the mesh has no {}, and its {} are not parallel to the {}",
                         default_shape(is_line ? 2 : 3).plural(), shape_of(mesh).plural(),
                         is_line ? "x axis" : "x-y plane"),
             fmt::format("Gmsh saves only what is in a physical group: add a Physical {}", fix));
    for (Point& vertex : mesh.vertices) vertex[axis] = 0;
    for (Point& node : mesh.curved_nodes) node[axis] = 0;
  }
}

void pin_corners(MeshDescription& mesh) {
  if (mesh.geometric_order == 1) return;
  const Lattice& nodes = lattice(shape_of(mesh), mesh.geometric_order);
  for (int k = 0; k < std::ssize(nodes.corners); ++k) {
    const int i = nodes.corners[k];
    for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
      const Corners corners = corners_of(mesh, element);
      Point& node = mesh.curved_nodes[element * nodes.points.rows + i];
      if (length(node - corners[k]) > corners.bounds().straightness())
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
  const ElementShape shape = shape_of(mesh);
  const auto mirror = std::span(shape.mirror().vertices).first(shape.vertices());
  const Matrix& nodes = lattice(shape, mesh.geometric_order).points;
  const std::vector<int> mirrored = find_images(shape, nodes, nodes)[shape.mirror().number];
  for (std::int64_t element = 0, count = mesh.element_count(); element < count; ++element) {
    const Corners corners = corners_of(mesh, element);
    const double determinant = corners.tangents().determinant();
    if (!std::isnormal(determinant) || std::abs(determinant) <= flatness_threshold(corners))
      reject(mesh,
             fmt::format("element {} at ({}, {}, {}) is degenerate: its {} is lost in round-off",
                         tag_of(mesh, element), corners[0][0], corners[0][1], corners[0][2],
                         kMeasures[mesh.dimension - 1]),
             "look for repeated or misplaced nodes, and mesh that part again");
    if (determinant > 0) continue;
    swap_partners(&mesh.elements[element * shape.vertices()], mirror);
    if (mesh.geometric_order > 1) swap_partners(&mesh.curved_nodes[element * nodes.rows], mirrored);
  }
}

void straighten(MeshDescription& mesh) {
  if (mesh.geometric_order == 1) return;
  const Bends bends(shape_of(mesh), mesh.geometric_order);
  const int count = shape_of(mesh).nodes(mesh.geometric_order);
  bool any_bent = false;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    const Corners corners = corners_of(mesh, element);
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

double total_measure(const MeshDescription& mesh) {
  if (mesh.geometric_order > 1) return curved_measure(mesh);
  long double sum = 0;
  for (std::int64_t element = 0, count = mesh.element_count(); element < count; ++element)
    sum += corners_of(mesh, element).tangents().determinant();
  return static_cast<double>(sum) * shape_of(mesh).measure();
}

}  // namespace opflow
