// Numbering for locality.
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/curved.hpp>

namespace opflow {
namespace {

using namespace points;

/// The position of a cell along the Hilbert curve through a grid of 2^bits cells a side, after
/// J. Skilling, "Programming the Hilbert curve", AIP Conf. Proc. 707 (2004).
template <int kAxes>
std::uint64_t hilbert_index(std::array<std::uint32_t, 3> cell, int bits) {
  std::uint64_t gray = 0;
  for (int level = bits - 1; level >= 0; --level) {
    const std::uint32_t finer = (1U << level) - 1;
#pragma GCC unroll 3
    for (int axis = 0; axis < kAxes; ++axis) {
      // Reflect or turn the finer levels. The bit is as good as random, so masks are faster than a branch.
      const std::uint32_t bit = (cell[axis] >> level) & 1U;
      const std::uint32_t exchange = (cell[0] ^ cell[axis]) & finer & (bit - 1);
      cell[0] ^= (finer & -bit) | exchange;
      cell[axis] ^= exchange;
      gray = gray << 1 | bit;
    }
  }
  for (int shift = 1; shift < 64; shift *= 2) gray ^= gray >> shift;
  return gray;
}

/// Measures each axis in mean element widths times a power of two. The curve then sees stretched elements
/// as round ones, and its blocks coincide with the cells of a regular mesh.
class HilbertCurve {
 public:
  explicit HilbertCurve(const Draft& mesh) : dimension_(mesh.dimension()), bits_(dimension_ == 3 ? 21 : 31) {
    Bounds all;
    Point widths{};
    for (std::int32_t element = 0; element < mesh.size(); ++element) {
      const Bounds bounds = mesh.bounds_of(element);
      all.include(bounds);
      widths = widths + bounds.extent();
    }
    origin_ = all.lower;
    double longest = 1;
    for (int axis = 0; axis < dimension_; ++axis) {
      scale_[axis] = mesh.size() / widths[axis];
      longest = std::max(longest, all.extent()[axis] * scale_[axis]);
    }
    scale_ = std::exp2(bits_ - std::ceil(std::log2(longest) - 1e-6)) * scale_;
  }

  std::uint64_t position(const Bounds& bounds) const {
    const Point offset = 0.5 * (bounds.lower + bounds.upper) - origin_;
    const double last = (1U << bits_) - 1;
    std::array<std::uint32_t, 3> cell{};
    for (int axis = 0; axis < dimension_; ++axis)
      cell[axis] = static_cast<std::uint32_t>(std::min(last, offset[axis] * scale_[axis]));
    if (dimension_ == 1) return cell[0];
    return dimension_ == 2 ? hilbert_index<2>(cell, bits_) : hilbert_index<3>(cell, bits_);
  }

 private:
  int dimension_;
  int bits_;
  Point origin_{};
  Point scale_{};
};

/// Counted from the block's first element.
std::vector<std::int32_t> hilbert_order(const Draft& mesh, const ElementBlock& block,
                                        const HilbertCurve& curve) {
  std::vector<std::pair<std::uint64_t, std::int32_t>> keyed(block.size());
  for (std::int32_t i = 0; i < block.size(); ++i)
    keyed[i] = {curve.position(mesh.bounds_of(block.first + i)), i};
  std::ranges::sort(keyed);
  return mapped(keyed, [](const auto& entry) { return entry.second; });
}

/// Moves the elements that are not affine to the front of the order, and counts them.
std::int32_t put_curved_first(const Draft& mesh, const ElementBlock& block,
                              std::vector<std::int32_t>& order) {
  if (mesh.geometric_order == 1 && block.shape.is_always_affine()) return 0;
  const Bends bends(block.shape, mesh.geometric_order);
  std::vector<bool> is_curved(block.size());
  for (std::int32_t i = 0; i < block.size(); ++i) {
    const Corners corners = mesh.corners_of(block.first + i);
    is_curved[i] =
        !is_affine_element(corners, mesh.noise) || bends.any(corners, mesh.nodes_of(block.first + i));
  }
  return std::stable_partition(order.begin(), order.end(), [&](std::int32_t i) { return is_curved[i]; }) -
         order.begin();
}

/// Rearranges a list that has the same number of entries for each item.
template <class T>
void gather(std::vector<T>& list, const std::vector<std::int32_t>& order) {
  const std::size_t each = list.size() / order.size();
  std::vector<T> gathered;
  gathered.reserve(list.size());
  for (const std::int32_t item : order)
    for (std::size_t i = 0; i < each; ++i) gathered.push_back(list[item * each + i]);
  list = std::move(gathered);
}

}  // namespace

void sort_elements(Draft& mesh) {
  const HilbertCurve curve(mesh);
  std::vector<std::int32_t> original_indices;
  original_indices.reserve(mesh.size());
  for (std::size_t b = 0; b < mesh.blocks.size(); ++b) {
    ElementBlock& block = mesh.blocks[b];
    std::vector<std::int32_t> order = hilbert_order(mesh, block, curve);
    block.curved_end = block.first + put_curved_first(mesh, block, order);
    block.any_curved = block.curved() > 0;
    gather(mesh.lists[b].vertices, order);
    gather(mesh.lists[b].nodes, order);
    for (const std::int32_t i : order) original_indices.push_back(mesh.original_indices[block.first + i]);
  }
  mesh.original_indices = std::move(original_indices);
}

std::int32_t sort_vertices(Draft& mesh) {
  std::vector<std::int32_t> moved_to(mesh.vertices.size(), -1);
  std::vector<Point> sorted;
  const auto renumber = [&](std::int32_t& vertex) {
    if (moved_to[vertex] < 0) {
      moved_to[vertex] = static_cast<std::int32_t>(sorted.size());
      sorted.push_back(mesh.vertices[vertex]);
    }
    vertex = moved_to[vertex];
  };
  for (ElementTable::Lists& lists : mesh.lists) std::ranges::for_each(lists.vertices, renumber);
  const auto used = static_cast<std::int32_t>(sorted.size());
  for (NamedFaces& group : mesh.faces) std::ranges::for_each(group.vertices, renumber);
  const auto renumber_pairs = [&](PeriodicSide& side) {
    for (auto& [vertex, partner] : side) {
      renumber(vertex);
      renumber(partner);
    }
  };
  std::ranges::for_each(mesh.periodic, renumber_pairs);
  for (NamedSides& sides : mesh.named_sides) renumber_pairs(sides.corners);
  mesh.vertices = std::move(sorted);
  return used;
}

}  // namespace opflow
