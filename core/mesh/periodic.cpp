// Periodic sides whose coordinates were rounded.
#include <map>

#include <opflow/core/mesh/assembly.hpp>

namespace opflow {
namespace {

using namespace points;

/// A side that is a translate of its partner, up to rounding.
struct Translate {
  std::map<std::int32_t, std::int32_t> partners;
  /// From the partner to the side.
  Point shift;
  double tolerance;
  bool is_rounded;
};

std::optional<Translate> as_translate(const MeshDescription& mesh, const PeriodicSide& side) {
  if (side.empty()) return std::nullopt;
  Bounds own, both, spread;
  std::vector<Point> shifts;
  for (const auto& [vertex, partner] : side) {
    own.include(mesh.vertices[vertex]);
    both.include(mesh.vertices[partner]);
    spread.include(shifts.emplace_back(mesh.vertices[vertex] - mesh.vertices[partner]));
  }
  both.include(own);
  const double tolerance = both.rounding_error(length(own.extent())), miss = length(spread.extent());
  if (miss > tolerance) return std::nullopt;
  // The median is exact where most pairs are.
  Point shift{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto middle = shifts.begin() + std::ssize(shifts) / 2;
    std::ranges::nth_element(shifts, middle, {}, [&](const Point& one) { return one[axis]; });
    shift[axis] = (*middle)[axis];
  }
  return Translate{{side.begin(), side.end()}, shift, tolerance, miss > kPeriodicTolerance * length(shift)};
}

/// Sides with one period must agree on it exactly, or no position would suit a node that they share.
void share_periods(std::vector<Translate>& sides) {
  for (auto side = sides.begin(); side != sides.end(); ++side)
    for (auto earlier = sides.begin(); earlier != side; ++earlier)
      for (const double sign : {1, -1})
        if (length(side->shift - sign * earlier->shift) <= side->tolerance)
          side->shift = sign * earlier->shift;
}

/// A vertex or a curved node, as all elements that share it know it: sorted vertices with their weights.
using SharedNode = std::vector<std::pair<std::int32_t, double>>;

/// Visits the vertices on periodic sides, and the curved nodes that lie between such vertices.
void for_each_node(MeshDescription& mesh, const std::vector<bool>& is_periodic, const auto& visit) {
  for (std::int32_t vertex = 0; vertex < std::ssize(mesh.vertices); ++vertex)
    if (is_periodic[vertex]) visit(SharedNode{{vertex, 1}}, mesh.vertices[vertex]);
  const Matrix& weights = lattice(shape_of(mesh), mesh.geometric_order).points;
  SharedNode node;
  for (std::size_t i = 0; i < mesh.curved_nodes.size(); ++i) {
    node.clear();
    for (int k = 0; k < weights.columns; ++k)
      if (const double weight = weights(static_cast<int>(i % weights.rows), k); weight > 0)
        node.emplace_back(mesh.elements[i / weights.rows * weights.columns + k], weight);
    std::ranges::sort(node);
    if (std::ranges::all_of(node, [&](const auto& corner) { return is_periodic[corner.first]; }))
      visit(node, mesh.curved_nodes[i]);
  }
}

std::optional<SharedNode> partner_of(SharedNode node, const Translate& side) {
  for (auto& [vertex, weight] : node) {
    const auto partner = side.partners.find(vertex);
    if (partner == side.partners.end()) return std::nullopt;
    vertex = partner->second;
  }
  std::ranges::sort(node);
  return node;
}

void align(const Translate& side, std::map<SharedNode, Point>& positions) {
  for (const auto& [vertex, ignored] : side.partners)
    for (auto entry = positions.lower_bound({{vertex, 0}});
         entry != positions.end() && entry->first[0].first == vertex; ++entry) {
      const std::optional<SharedNode> partner = partner_of(entry->first, side);
      if (!partner || !positions.contains(*partner)) continue;
      const Point wanted = positions.at(*partner) + side.shift;
      if (length(wanted - entry->second) <= side.tolerance) entry->second = wanted;
    }
}

}  // namespace

void align_periodic_sides(MeshDescription& mesh) {
  std::vector<Translate> sides;
  for (const PeriodicSide& side : mesh.periodic)
    if (auto translate = as_translate(mesh, side)) sides.push_back(std::move(*translate));
  if (std::ranges::none_of(sides, &Translate::is_rounded)) return;
  share_periods(sides);

  std::vector<bool> is_periodic(mesh.vertices.size());
  for (const Translate& side : sides)
    for (const auto& [vertex, partner] : side.partners) is_periodic[vertex] = is_periodic[partner] = true;
  std::map<SharedNode, Point> positions;
  for_each_node(mesh, is_periodic, [&](const SharedNode& node, Point& at) { positions.emplace(node, at); });
  // A corner's partner may have a partner itself, once along each axis.
  for (int round = 0; round < mesh.dimension; ++round)
    for (const Translate& side : sides) align(side, positions);
  for_each_node(mesh, is_periodic, [&](const SharedNode& node, Point& at) { at = positions.at(node); });
}

}  // namespace opflow
