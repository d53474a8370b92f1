#include <opflow/scheduler/space.hpp>

#include <algorithm>
#include <set>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/geometry.hpp>

namespace opflow {

Space::Space(Mesh whole, int order, DType precision)
    : mesh(std::move(whole)),
      order(order),
      precision(precision),
      dimension(mesh->dimension()),
      ranks(mesh->communicator()),
      links(mesh->links()),
      faces_per_element(mesh->faces_per_element()) {
  for (const ElementBlock& block : mesh->blocks()) {
    const std::int32_t elements = block.end - block.first;
    const auto round_down = [&](std::int32_t e) {
      return (e - block.first) / kElementMultiple * kElementMultiple;
    };
    const auto round_up = [&](std::int32_t e) {
      return std::min(round_down(e + kElementMultiple - 1), elements);
    };
    const bool has_rim = block.rim_first < block.rim_end;
    const std::int32_t curved = round_up(block.curved_end),
                       rim_first = has_rim ? round_down(block.rim_first) : 0,
                       rim_end = has_rim ? round_up(block.rim_end) : 0;
    for (std::int32_t first = 0; const std::int32_t end : std::set{curved, rim_first, rim_end, elements}) {
      if (end > first)
        ranges.push_back({first, end, block_count(), first < curved, rim_first <= first && first < rim_end});
      first = end;
    }
    blocks.push_back({element_of(*mesh, block.shape, order), block.first, elements, curved,
                      block.ghosts_first, block.ghosts_end - block.ghosts_first});
  }
  // Ranks that differ in precision have to meet here, to be told so afterwards.
  if (const Point nearest = nearest_to_zero(*mesh); precision == DType::Float32) origin = nearest;
}

Space::Space(int dimension, DType precision) : precision(precision), dimension(dimension) {
  static const ReferenceElement point{.nodes = 1};
  blocks.push_back({point});
}

std::vector<const ReferenceElement*> Space::reference_elements() const {
  return mapped(blocks, [](const Block& block) { return &block.element; });
}

int Space::most_nodes() const {
  return std::ranges::max(reference_elements(), {}, &ReferenceElement::nodes)->nodes;
}

Space::Slot Space::slot_of(std::int64_t element) const {
  for (int b = 0; b < block_count(); ++b) {
    const Block& block = blocks[b];
    if (const std::int64_t own = element - block.first; 0 <= own && own < block.elements)
      return {b, static_cast<std::int32_t>(own)};
    if (const std::int64_t ghost = element - block.first_ghost; 0 <= ghost && ghost < block.ghosts)
      return {b, static_cast<std::int32_t>(block.elements + ghost)};
  }
  unreachable();
}

std::int64_t Space::elements(const ArrayType& type, int block) const {
  if (!type.is_on_mesh()) return block == 0 ? std::max(type.elements, 1) : 0;
  if (type.support) return (1 + std::ssize(pages(type, block))) * kPageElements;
  if (type.has(block, false)) return blocks[block].elements;
  return type.has(block, true) ? blocks[block].curved : 0;
}

std::int64_t Space::slots(const ArrayType& type, int block) const {
  const bool has_ghosts = type.is_on_mesh() && type.has(block, false) && !type.support;
  return elements(type, block) + (has_ghosts ? blocks[block].ghosts : 0);
}

std::vector<std::int64_t> Space::pages(const ArrayType& type, int block) const {
  std::vector<std::int64_t> held;
  for (const std::int64_t element : *type.support)
    if (const Slot slot = slot_of(element); slot.block == block) held.push_back(slot.number / kPageElements);
  held.erase(std::unique(held.begin(), held.end()), held.end());
  return held;
}

std::int64_t sparse_slot(std::span<const std::int64_t> pages, std::int64_t slot) {
  const auto page = std::ranges::lower_bound(pages, slot / kPageElements);
  const bool is_held = page != pages.end() && *page == slot / kPageElements;
  return (is_held ? 1 + (page - pages.begin()) : 0) * kPageElements + slot % kPageElements;
}

std::size_t Space::size(const ArrayType& type) const {
  std::size_t points = 0;
  for (int b = 0; b < block_count(); ++b)
    points += elements(type, b) * point_count(type.extent, blocks[b].element);
  return points * type.components;
}

std::vector<GroupedKernel> split_by_group(const kernel::Kernel& kernel, const Space& space) {
  if (kernel.extent == kernel::Extent::Uniform) return {{kernel, 0, {{0, 1}}}};
  if (kernel.elements) return {{kernel, 0, {{0, kernel.elements}}}};
  std::vector<GroupedKernel> variants;
  for (const ElementRange& range : space.ranges) {
    if (variants.empty() || variants.back().block != range.block ||
        (variants.back().ranges[0].curved != range.curved && kernel.tells_curved_apart(range.block)))
      variants.push_back(
          {kernel.for_group(range.block, range.curved, space.blocks[range.block].element), range.block});
    variants.back().ranges.push_back(range);
  }
  return variants;
}

}  // namespace opflow
