// Measuring elements, and refusing those whose Jacobian is not positive throughout.
#include <map>
#include <mutex>

#include <fmt/core.h>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/element/quadrature.hpp>
#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/curved.hpp>

namespace opflow {
namespace {

using namespace points;

/// Samples the Jacobians of the elements of one shape.
class Jacobians {
 public:
  Jacobians(ElementShape shape, int order)
      : rule_(quadrature(shape, shape.jacobian_degree(order))),
        inside_(shape, order, rule_.points),
        // Elements mostly fold at their corners and edges, where the rule has no points.
        lattices_{{shape, order, lattice(shape, 2 * order).points}} {
    if (shape.is_always_affine()) return;
    least_share_ = kStraightness;
    if (2 * order < kFinest) lattices_.emplace_back(shape, order, lattice(shape, kFinest).points);
  }

  /// A point at which the element is flat or inside out, if there is one.
  std::optional<Point> find_fold(std::span<const Point> nodes) const {
    for (const CurvedMap& map : lattices_) {
      const auto [least, most, point] = extremes(map, nodes);
      if (!(least > least_share_ * most && least > 0 && std::isfinite(most)))
        return map.at(nodes, point).position;
      if (least > kEven * most) break;
    }
    return std::nullopt;
  }

  /// NaN if the element folds at a point of the rule.
  long double measure(std::span<const Point> nodes) const {
    long double sum = 0;
    for (int i = 0; i < inside_.size(); ++i) {
      const double density = inside_.measure(nodes, i);
      sum += density > 0 ? rule_.weights[i] * density : NAN;
    }
    return sum;
  }

 private:
  /// A straight element whose samples differ by less than this factor cannot fold between them, since the
  /// Lebesgue constant of its lattice is below 2.
  static constexpr double kEven = 1.0 / 3;
  static constexpr int kFinest = 8;

  struct Extremes {
    double least = HUGE_VAL, most = 0;
    int least_at = 0;
  };

  static Extremes extremes(const CurvedMap& map, std::span<const Point> nodes) {
    Extremes found;
    for (int i = 0; i < map.size() && !std::isnan(found.least); ++i) {
      const double density = map.measure(nodes, i);
      if (!(density >= found.least)) found = {density, found.most, i};
      found.most = std::max(found.most, density);
    }
    return found;
  }

  const Quadrature& rule_;
  CurvedMap inside_;
  /// Ever finer.
  std::vector<CurvedMap> lattices_;
  /// Of the largest Jacobian. Collocation divides by the one at a corner, so that must be more than noise.
  double least_share_ = 0;
};

/// Whether a straight element would be sound if it went round its quadrilaterals, and not row by row.
bool is_in_tensor_order(const Corners& corners) {
  const ElementShape shape = corners.shape;
  if (!shape.is_tensor() && shape != ElementShape::pyramid()) return false;
  const Jacobians jacobians(shape, 1);
  const auto is_sound = [&](const VertexMap& before, const VertexMap& after) {
    const auto corner = [&](int k) {
      const int vertex = after[k];
      return corners[before[vertex % 4 >= 2 ? vertex ^ 1 : vertex]];
    };
    return !jacobians.find_fold(Corners(shape, corner));
  };
  // The element may have been turned over already, and may need to be again.
  const std::array turns{shape.symmetries()[0].vertices, shape.mirror().vertices};
  return std::ranges::any_of(turns, [&](const VertexMap& before) {
    return std::ranges::any_of(turns, [&](const VertexMap& after) { return is_sound(before, after); });
  });
}

/// Refuses an element if the fault lies in its list of vertices.
void check_vertex_list(const Draft& mesh, std::int64_t element) {
  const Corners corners = mesh.corners_of(element);
  if (corners.shape.is_always_affine()) return;
  for (const Point& corner : corners)
    if (std::ranges::count(corners, corner) > 1)
      reject(mesh,
             fmt::format("element {} is a degenerate {}: it repeats the vertex at {}", mesh.tag_of(element),
                         corners.shape.name(), place_text(mesh.dimension(), corner)),
             "list each vertex once, and give a collapsed element the shape that it really has");
  if (!is_bent(mesh, element) && is_in_tensor_order(corners))
    reject(
        mesh,
        fmt::format("element {} at {} is a twisted {}: its vertices are in tensor-product order",
                    mesh.tag_of(element), place_text(mesh.dimension(), corners.centre()),
                    corners.shape.name()),
        fmt::format("go round each quadrilateral, as Gmsh does: exchange vertices 2 and 3{}, counted from 0",
                    corners.shape == ElementShape::hexahedron() ? ", and 6 and 7" : ""));
}

[[noreturn]] void refuse_folded_element(const Draft& mesh, std::int64_t element, const Jacobians& jacobians) {
  check_vertex_list(mesh, element);
  const Corners corners = mesh.corners_of(element);
  const std::uint64_t tag = mesh.tag_of(element);
  const std::string place =
      place_text(mesh.dimension(), jacobians.find_fold(mesh.nodes_of(element)).value_or(corners.centre()));
  if (is_bent(mesh, element))
    reject(mesh,
           fmt::format("curved element {} folds over itself: its Jacobian changes sign near {}", tag, place),
           "refine the mesh there, or let Gmsh repair it with -optimize_ho");
  reject(mesh,
         fmt::format("element {} is a {} that is {}: its Jacobian is not positive at {}", tag,
                     corners.shape.name(), mesh.dimension() == 2 ? "not convex" : "twisted or folded", place),
         "check the order of its vertices; if that is right, smooth the mesh there or mesh that part again");
}

/// The sum of a value for each of some elements. Its order does not depend on the number of threads.
double sum_over(std::int32_t first, std::int32_t end, const auto& value) {
  std::map<std::int32_t, long double> parts;
  std::mutex adding;
  in_ranges(first, end, [&](std::int32_t from, std::int32_t to) {
    long double part = 0;
    for (std::int32_t element = from; element < to; ++element) part += value(element);
    const std::scoped_lock lock(adding);
    parts[from] = part;
  });
  long double sum = 0;
  for (const auto& [from, part] : parts) sum += part;
  return static_cast<double>(sum);
}

/// Of the elements from the block's first up to `end`, by their maps.
double mapped_measure(const Draft& mesh, const ElementBlock& block, std::int32_t end) {
  if (end == block.first) return 0;
  const Jacobians jacobians(block.shape, mesh.geometric_order);
  return sum_over(block.first, end, [&](std::int32_t element) {
    const std::span<const Point> nodes = mesh.nodes_of(element);
    const long double measure = jacobians.measure(nodes);
    const bool cannot_fold =
        mesh.is_affine(element) || (!is_bent(mesh, element) && is_nearly_affine(mesh.corners_of(element)));
    if (std::isnan(measure) || (!cannot_fold && jacobians.find_fold(nodes)))
      refuse_folded_element(mesh, element, jacobians);
    return measure;
  });
}

}  // namespace

void refuse_flat_element(const Draft& mesh, std::int64_t element) {
  constexpr std::array kMeasures{"length", "area", "volume"};
  check_vertex_list(mesh, element);
  const Corners corners = mesh.corners_of(element);
  reject(mesh,
         fmt::format("element {} at ({}, {}, {}) is degenerate: its {} is lost in round-off",
                     mesh.tag_of(element), corners[0][0], corners[0][1], corners[0][2],
                     kMeasures[mesh.dimension() - 1]),
         "look for repeated or misplaced nodes, and mesh that part again");
}

void add_corner_nodes(Draft& mesh) {
  if (mesh.geometric_order > 1) return;
  for (std::size_t b = 0; b < mesh.blocks.size(); ++b) {
    ElementTable::Lists& lists = mesh.lists[b];
    if (mesh.blocks[b].any_curved)
      lists.nodes = mapped(lists.vertices, [&](std::int32_t vertex) { return mesh.vertices[vertex]; });
  }
}

double total_measure(const Draft& mesh) {
  double total = 0;
  for (const ElementBlock& block : mesh.blocks) {
    const std::int32_t mapped_end = mesh.geometric_order > 1 ? block.end : block.curved_end;
    const auto determinant = [&](std::int32_t e) { return mesh.corners_of(e).tangents().determinant(); };
    total += mapped_measure(mesh, block, mapped_end) +
             sum_over(mapped_end, block.end, determinant) * block.shape.measure();
  }
  return total;
}

}  // namespace opflow
