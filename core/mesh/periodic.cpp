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
  double round_off;
  bool is_rounded;
};

std::optional<Translate> as_translate(const Draft& mesh, const PeriodicSide& side) {
  if (side.empty()) return std::nullopt;
  Bounds own, both, spread;
  std::vector<Point> shifts;
  for (const auto& [vertex, partner] : side) {
    own.include(mesh.vertices[vertex]);
    both.include(mesh.vertices[partner]);
    spread.include(shifts.emplace_back(mesh.vertices[vertex] - mesh.vertices[partner]));
  }
  both.include(own);
  const double tolerance = both.rounding_error(length(own.extent())) + both.round_off();
  if (length(spread.extent()) > tolerance) return std::nullopt;
  // The median is exact where most pairs are.
  Point shift{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto middle = shifts.begin() + std::ssize(shifts) / 2;
    std::ranges::nth_element(shifts, middle, {}, [&](const Point& one) { return one[axis]; });
    shift[axis] = (*middle)[axis];
  }
  return Translate{{side.begin(), side.end()},
                   shift,
                   tolerance,
                   both.round_off(),
                   length(spread.extent()) > kPeriodicTolerance * length(shift)};
}

/// Sides with one period must agree on it exactly, or no position would suit a node that they share. Likewise
/// where a period is a sum of others, as in a hexagonal cell.
void share_periods(std::vector<Translate>& sides) {
  constexpr std::size_t kAllSums = 27;
  std::vector<Point> periods{Point{}};
  for (Translate& side : sides) {
    const auto miss = [&](const Point& period) { return length(period - side.shift); };
    if (const Point nearest = std::ranges::min(periods, {}, miss); miss(nearest) <= side.tolerance) {
      side.shift = nearest;
      continue;
    }
    for (std::size_t i = 0, count = periods.size() < kAllSums ? periods.size() : 1; i < count; ++i)
      periods.insert(periods.end(), {periods[i] + side.shift, periods[i] - side.shift});
  }
}

/// A vertex or a curved node, as all elements that share it know it: sorted vertices with their weights.
using SharedNode = std::vector<std::pair<std::int32_t, long>>;
/// This multiple of a weight on an edge or a face is whole at all geometric orders.
constexpr long kWhole = 12 * 12;

/// Visits the vertices on periodic sides, and the curved nodes that lie between such vertices.
void for_each_node(Draft& mesh, const std::vector<bool>& is_periodic, const auto& visit) {
  for (std::int32_t vertex = 0; vertex < std::ssize(mesh.vertices); ++vertex)
    if (is_periodic[vertex]) visit(SharedNode{{vertex, kWhole}}, mesh.vertices[vertex]);
  if (mesh.geometric_order == 1) return;
  SharedNode node;
  for (const ElementBlock& block : mesh.blocks) {
    const Matrix& weights = lattice(block.shape, mesh.geometric_order).points;
    for (std::int32_t element = block.first; element < block.end; ++element)
      for (int i = 0; i < weights.rows; ++i) {
        node.clear();
        for (int k = 0; k < weights.columns; ++k)
          if (weights(i, k) > 0)
            node.emplace_back(mesh.vertices_of(element)[k], std::lround(kWhole * weights(i, k)));
        std::ranges::sort(node);
        if (std::ranges::all_of(node, [&](const auto& corner) { return is_periodic[corner.first]; }))
          visit(node, mesh.nodes_of(element)[i]);
      }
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

/// Ties each node to its images on other sides.
class Images {
 public:
  void add(const SharedNode& node, const Point& position) { nodes_.emplace(node, Node{position}); }

  void tie(const Translate& side) {
    for (const auto& [vertex, ignored] : side.partners)
      for (auto entry = nodes_.lower_bound({{vertex, 0}});
           entry != nodes_.end() && entry->first[0].first == vertex; ++entry) {
        const std::optional<SharedNode> partner = partner_of(entry->first, side);
        if (!partner || !nodes_.contains(*partner)) continue;
        Node &own = entry->second, &other = nodes_.at(*partner);
        own.has_partner = true;
        own.ties.push_back({&other, &side, -1});
        other.ties.push_back({&own, &side, 1});
      }
  }

  /// Of each set of images one stays, and the others follow it.
  void align() {
    for (const bool has_partner : {false, true})
      for (auto& [key, node] : nodes_)
        if (node.has_partner == has_partner && !node.is_settled) settle(node);
  }

  void move(const SharedNode& key, Point& position) const {
    if (const Node& node = nodes_.at(key); node.has_moved) position = node.position;
  }

 private:
  struct Node;
  struct Tie {
    Node* image;
    const Translate* side;
    double sign;
  };
  struct Node {
    Point position;
    std::vector<Tie> ties = {};
    bool has_partner = false, is_settled = false, has_moved = false;
  };

  static void settle(Node& first) {
    first.is_settled = true;
    std::vector<const Node*> queue{&first};
    for (std::size_t i = 0; i < queue.size(); ++i)
      for (const auto& [image, side, sign] : queue[i]->ties) {
        const Point wanted = queue[i]->position + sign * side->shift;
        const double miss = length(wanted - image->position);
        if (image->is_settled || miss > side->tolerance) continue;
        image->is_settled = true;
        image->has_moved = miss > side->round_off;
        if (image->has_moved) image->position = wanted;
        queue.push_back(image);
      }
  }

  std::map<SharedNode, Node> nodes_;
};

}  // namespace

void align_periodic_sides(Draft& mesh) {
  std::vector<Translate> sides;
  for (const PeriodicSide& side : mesh.periodic)
    if (auto translate = as_translate(mesh, side)) sides.push_back(std::move(*translate));
  for (const NamedSides& named : mesh.named_sides) {
    auto translate = as_translate(mesh, named.corners);
    if (!translate) refuse_named_sides(mesh, named.names, "they miss being translates by more than rounding");
    sides.push_back(std::move(*translate));
  }
  // Simplices that come with pairs of vertices keep those as they are given, unless they were rounded.
  const bool is_kept = mesh.named_sides.empty() && mesh.blocks.back().shape.is_always_affine();
  if (is_kept ? std::ranges::none_of(sides, &Translate::is_rounded) : sides.empty()) return;
  share_periods(sides);

  std::vector<bool> is_periodic(mesh.vertices.size());
  for (const Translate& side : sides)
    for (const auto& [vertex, partner] : side.partners) is_periodic[vertex] = is_periodic[partner] = true;
  Images images;
  for_each_node(mesh, is_periodic, [&](const SharedNode& node, Point& at) { images.add(node, at); });
  for (const Translate& side : sides) images.tie(side);
  images.align();
  for_each_node(mesh, is_periodic, [&](const SharedNode& node, Point& at) { images.move(node, at); });
}

}  // namespace opflow
