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
  explicit HilbertCurve(const MeshDescription& mesh)
      : dimension_(mesh.dimension), bits_(dimension_ == 3 ? 21 : 31) {
    Bounds all;
    Point widths{};
    for (std::int64_t element = 0, count = mesh.element_count(); element < count; ++element) {
      const Bounds bounds = corners_of(mesh, element).bounds();
      all.include(bounds);
      widths = widths + bounds.extent();
    }
    origin_ = all.lower;
    double longest = 1;
    for (int axis = 0; axis < dimension_; ++axis) {
      scale_[axis] = static_cast<double>(mesh.element_count()) / widths[axis];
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

std::vector<std::int32_t> hilbert_order(const MeshDescription& mesh) {
  const HilbertCurve curve(mesh);
  std::vector<std::pair<std::uint64_t, std::int32_t>> keyed(mesh.element_count());
  for (std::int32_t element = 0; element < std::ssize(keyed); ++element)
    keyed[element] = {curve.position(corners_of(mesh, element).bounds()), element};
  std::ranges::sort(keyed);
  return mapped(keyed, [](const auto& entry) { return entry.second; });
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

void sort_elements(MeshDescription& mesh, MeshData& data) {
  std::vector<std::int32_t> order = hilbert_order(mesh);
  const Bends bends(shape_of(mesh), mesh.geometric_order);
  const auto is_curved = [&](std::int32_t element) {
    return bends.any(corners_of(mesh, element), nodes_of(mesh, element));
  };
  if (mesh.geometric_order > 1)
    data.curved_count = std::stable_partition(order.begin(), order.end(), is_curved) - order.begin();
  data.original_indices.assign(order.begin(), order.end());
  gather(mesh.elements, order);
  gather(mesh.curved_nodes, order);
  gather(mesh.element_tags, order);
  if (mesh.element_tags.empty()) mesh.element_tags.assign(order.begin(), order.end());

  std::vector<std::int32_t> moved_to(order.size());
  for (std::int32_t element = 0; element < std::ssize(order); ++element) moved_to[order[element]] = element;
  for (Group& region : mesh.regions)
    for (std::int64_t& element : region.members) element = moved_to[element];
}

std::int32_t sort_vertices(MeshDescription& mesh) {
  std::vector<std::int32_t> moved_to(mesh.vertices.size(), -1);
  std::vector<Point> sorted;
  const auto renumber = [&](std::int32_t& vertex) {
    if (moved_to[vertex] < 0) {
      moved_to[vertex] = static_cast<std::int32_t>(sorted.size());
      sorted.push_back(mesh.vertices[vertex]);
    }
    vertex = moved_to[vertex];
  };
  std::ranges::for_each(mesh.elements, renumber);
  const auto used = static_cast<std::int32_t>(sorted.size());
  for (NamedFaces& group : mesh.faces) std::ranges::for_each(group.vertices, renumber);
  for (PeriodicSide& side : mesh.periodic) {
    for (auto& [vertex, partner] : side) {
      renumber(vertex);
      renumber(partner);
    }
  }
  mesh.vertices = std::move(sorted);
  return used;
}

}  // namespace opflow
