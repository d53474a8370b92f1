// Numbering for locality.
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/curved.hpp>

namespace opflow {
namespace {

using namespace points;

/// So many cells are worked on side by side, since the work on each is one long chain.
constexpr int kBatch = 16;
/// [axis][cell]
using CellBatch = std::array<std::array<std::uint32_t, kBatch>, 3>;
using PositionBatch = std::array<std::uint64_t, kBatch>;

/// Puts kAxes - 1 zeros between the bits.
template <int kAxes>
std::uint64_t spread_bits(std::uint64_t bits) {
  constexpr auto kMasks =
      kAxes == 2 ? std::array<std::uint64_t, 5>{0x0000ffff0000ffff, 0x00ff00ff00ff00ff, 0x0f0f0f0f0f0f0f0f,
                                                0x3333333333333333, 0x5555555555555555}
                 : std::array<std::uint64_t, 5>{0x001f00000000ffff, 0x001f0000ff0000ff, 0x100f00f00f00f00f,
                                                0x10c30c30c30c30c3, 0x1249249249249249};
#pragma GCC unroll 5
  for (int step = 0; step < 5; ++step) bits = (bits | bits << ((kAxes - 1) * 16 >> step)) & kMasks[step];
  return bits;
}

/// The positions of cells along the Hilbert curve through a grid of 2^bits cells a side, after
/// J. Skilling, "Programming the Hilbert curve", AIP Conf. Proc. 707 (2004).
template <int kAxes>
PositionBatch hilbert_indices(CellBatch cells, int bits) {
  for (int level = bits - 1; level > 0; --level) {
    const std::uint32_t finer = (1U << level) - 1;
    for (int i = 0; i < kBatch; ++i) {
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        // Reflect or turn the finer levels. The bit is as good as random, so masks are faster than a branch.
        const std::uint32_t bit = (cells[axis][i] >> level) & 1U;
        const std::uint32_t exchange = (cells[0][i] ^ cells[axis][i]) & finer & (bit - 1);
        cells[0][i] ^= (finer & -bit) | exchange;
        cells[axis][i] ^= exchange;
      }
    }
  }
  PositionBatch positions{};
  for (int i = 0; i < kBatch; ++i) {
    std::uint64_t& gray = positions[i];
    for (int axis = 0; axis < kAxes; ++axis) gray = gray << 1 | spread_bits<kAxes>(cells[axis][i]);
#pragma GCC unroll 6
    for (int step = 0; step < 6; ++step) gray ^= gray >> (1 << step);
  }
  return positions;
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

  /// Of the elements from `first` on, as far as they are below `end`.
  PositionBatch positions(const Draft& mesh, std::int32_t first, std::int32_t end) const {
    const double last = (1U << bits_) - 1;
    CellBatch cells{};
    for (int i = 0; i < std::min(kBatch, end - first); ++i) {
      const Bounds bounds = mesh.bounds_of(first + i);
      const Point offset = 0.5 * (bounds.lower + bounds.upper) - origin_;
      for (int axis = 0; axis < dimension_; ++axis)
        cells[axis][i] = static_cast<std::uint32_t>(std::min(last, offset[axis] * scale_[axis]));
    }
    if (dimension_ > 1)
      return dimension_ == 2 ? hilbert_indices<2>(cells, bits_) : hilbert_indices<3>(cells, bits_);
    PositionBatch positions{};
    std::ranges::copy(cells[0], positions.begin());
    return positions;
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
  in_ranges(0, block.size(), [&](std::int32_t from, std::int32_t to) {
    for (std::int32_t first = from; first < to; first += kBatch) {
      const PositionBatch positions = curve.positions(mesh, block.first + first, block.first + to);
      for (std::int32_t i = first; i < std::min(first + kBatch, to); ++i)
        keyed[i] = {positions[i - first], i};
    }
  });
  std::ranges::sort(keyed);
  return mapped(keyed, [](const auto& entry) { return entry.second; });
}

/// Moves the elements that are not affine to the front of the order, and counts them.
std::int32_t put_curved_first(const Draft& mesh, const ElementBlock& block,
                              std::vector<std::int32_t>& order) {
  if (mesh.geometric_order == 1 && block.shape.is_always_affine()) return 0;
  const Bends bends(block.shape, mesh.geometric_order);
  std::vector<char> is_curved(block.size());
  in_ranges(block.first, block.end, [&](std::int32_t from, std::int32_t to) {
    for (std::int32_t e = from; e < to; ++e) {
      const Corners corners = mesh.corners_of(e);
      is_curved[e - block.first] =
          static_cast<char>(!is_affine_element(corners, mesh.noise) ||
                            (mesh.geometric_order > 1 && bends.any(corners, mesh.nodes_of(e))));
    }
  });
  return std::stable_partition(order.begin(), order.end(),
                               [&](std::int32_t i) { return is_curved[i] != 0; }) -
         order.begin();
}

/// Rearranges a list that has the same number of entries for each item.
template <class T>
void gather(std::vector<T>& list, const std::vector<std::int32_t>& order) {
  const std::size_t each = list.size() / order.size();
  std::vector<T> gathered(list.size());
  auto next = gathered.begin();
  for (const std::int32_t item : order) next = std::copy_n(list.begin() + item * each, each, next);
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
  std::int32_t count = 0;
  const auto renumber = [&](std::int32_t& vertex) {
    if (moved_to[vertex] < 0) moved_to[vertex] = count++;
    vertex = moved_to[vertex];
  };
  for (ElementTable::Lists& lists : mesh.lists) std::ranges::for_each(lists.vertices, renumber);
  const std::int32_t used = count;
  for (NamedFaces& group : mesh.faces) std::ranges::for_each(group.vertices, renumber);
  const auto renumber_pairs = [&](PeriodicSide& side) {
    for (auto& [vertex, partner] : side) {
      renumber(vertex);
      renumber(partner);
    }
  };
  std::ranges::for_each(mesh.periodic, renumber_pairs);
  for (NamedSides& sides : mesh.named_sides) renumber_pairs(sides.corners);
  std::vector<Point> sorted(count);
  for (std::size_t vertex = 0; vertex < moved_to.size(); ++vertex)
    if (moved_to[vertex] >= 0) sorted[moved_to[vertex]] = mesh.vertices[vertex];
  mesh.vertices = std::move(sorted);
  return used;
}

}  // namespace opflow
