// Checks and repairs that look at one element at a time.
#include <fmt/core.h>

#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/curved.hpp>

namespace opflow {
namespace {

using namespace points;

/// In sizes of the mesh. The vertices of Gmsh's structured meshes are off by a tenth of this.
constexpr double kNoise = 2e-11;

/// The largest determinant that round-off in the corners could give to a flat element.
double flatness_threshold(const Corners& corners) {
  const Bounds bounds = corners.bounds();
  Point extent = bounds.extent();
  std::ranges::sort(extent, std::greater());
  double threshold = bounds.round_off();
  for (int k = 0; k < corners.shape.dimension() - 1; ++k) threshold *= extent[k];
  return threshold;
}

void swap_partners(auto entries, std::span<const int> partners) {
  for (int i = 0; i < std::ssize(partners); ++i)
    if (i < partners[i]) std::swap(entries[i], entries[partners[i]]);
}

}  // namespace

void flatten(Draft& mesh) {
  Bounds bounds;
  for (const ElementTable::Lists& lists : mesh.lists) {
    for (const std::int32_t vertex : lists.vertices) bounds.include(mesh.vertices[vertex]);
    for (const Point& node : lists.nodes) bounds.include(node);
  }
  mesh.noise = kNoise * length(bounds.extent());
  const bool is_line = mesh.dimension() == 1;
  const char* const fix =
      is_line ? "Surface and mesh with -2. For a 1-D problem, lay the elements along x"
              : "Volume and mesh with -3. For a 2-D problem, turn the elements into the x-y plane";
  for (int axis = mesh.dimension(); axis < 3; ++axis) {
    if (bounds.extent()[axis] > bounds.straightness())
      reject(mesh,
             fmt::format("the mesh has no {}, and its {} are not parallel to the {}",
                         default_shape(is_line ? 2 : 3).plural(), mesh.blocks[0].shape.plural(),
                         is_line ? "x axis" : "x-y plane"),
             fmt::format("Gmsh saves only what is in a physical group: add a Physical {}", fix));
    for (Point& vertex : mesh.vertices) vertex[axis] = 0;
    for (ElementTable::Lists& lists : mesh.lists)
      for (Point& node : lists.nodes) node[axis] = 0;
  }
}

void pin_corners(Draft& mesh) {
  if (mesh.geometric_order == 1) return;
  for (const ElementBlock& block : mesh.blocks) {
    const Lattice& nodes = lattice(block.shape, mesh.geometric_order);
    for (std::int32_t element = block.first; element < block.end; ++element) {
      const Corners corners = mesh.corners_of(element);
      const double tolerance = corners.bounds().straightness();
      for (int k = 0; k < block.shape.vertices(); ++k) {
        Point& node = mesh.nodes_of(element)[nodes.corners[k]];
        if (length(node - corners[k]) > tolerance)
          reject(
              mesh,
              fmt::format("curved node {} of element {} is its corner {}, but lies {:.3g} from that vertex",
                          nodes.corners[k], mesh.tag_of(element), k, length(node - corners[k])),
              block.shape.is_always_affine()
                  ? "list the nodes by the corners that they lie between: 0, 1, 01, 2, 02, 12, 012, 3, 03 ..."
                  : "list the nodes layer by layer, and those of a square layer row by row");
        node = corners[k];
      }
    }
  }
}

void orient(Draft& mesh) {
  for (const ElementBlock& block : mesh.blocks) {
    const ElementShape shape = block.shape;
    const auto mirror = std::span(shape.mirror().vertices).first(shape.vertices());
    const Matrix& nodes = lattice(shape, mesh.geometric_order).points;
    const std::vector<int> mirrored = find_images(shape, nodes, nodes)[shape.mirror().number];
    in_ranges(block.first, block.end, [&](std::int32_t from, std::int32_t to) {
      for (std::int32_t element = from; element < to; ++element) {
        const Corners corners = mesh.corners_of(element);
        const double determinant = corners.tangents().determinant();
        if (!std::isnormal(determinant) || std::abs(determinant) <= flatness_threshold(corners))
          refuse_flat_element(mesh, element);
        if (determinant > 0) continue;
        swap_partners(mesh.vertices_of(element), mirror);
        if (mesh.geometric_order > 1) swap_partners(mesh.nodes_of(element), mirrored);
      }
    });
  }
}

void straighten(Draft& mesh) {
  if (mesh.geometric_order == 1) return;
  bool any_bent = false;
  for (const ElementBlock& block : mesh.blocks) {
    const Bends bends(block.shape, mesh.geometric_order);
    for (std::int32_t element = block.first; element < block.end; ++element) {
      const Corners corners = mesh.corners_of(element);
      const std::span<Point> nodes = mesh.nodes_of(element);
      for (int i = 0; i < std::ssize(nodes); ++i) {
        if (bends.at(corners, i, nodes[i]))
          any_bent = true;
        else
          nodes[i] = bends.straight_position(corners, i);
      }
    }
  }
  if (any_bent) return;
  mesh.geometric_order = 1;
  for (ElementTable::Lists& lists : mesh.lists) lists.nodes = std::vector<Point>();
}

}  // namespace opflow
