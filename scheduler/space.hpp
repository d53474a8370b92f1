// What a backend computes on: a mesh, with a reference element for each of its blocks.
#pragma once

#include <opflow/core/kernel/kernel.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

using kernel::ArrayType;

/// An instruction that waits for other ranks runs in two halves, with the wait between them. A kernel's early
/// half is the elements that touch no ghost.
enum class Half : std::uint8_t { Both, Early, Late };

/// Consecutive elements of one group, which a kernel is launched on together.
struct ElementRange {
  /// Both count from the block's first element.
  std::int32_t first;
  std::int32_t end;
  int block = 0;
  bool curved = false;
  /// Whether some of them touch a ghost.
  bool rim = false;

  bool is_in(Half half) const { return half == Half::Both || rim == (half == Half::Late); }
};

/// Every range starts at a multiple of this.
constexpr int kElementMultiple = 64;

/// A sparse array's segment holds *pages* of so many elements: one of zeros, and then those of its support.
constexpr int kPageElements = 16;

/// An array has a *segment* for each block, which holds the block's elements and then its ghosts. Of a ghost,
/// only the points on linked faces need values. An array apart from the mesh lies in the first segment.
struct Space {
  /// This rank's elements of one shape. There may be none.
  struct Block {
    const ReferenceElement& element;
    std::int32_t first = 0;
    std::int32_t elements = 0;
    /// The size of the curved group: the curved elements, and as many more as complete a range.
    std::int32_t curved = 0;
    std::int32_t first_ghost = 0;
    std::int32_t ghosts = 0;
  };

  /// An element's or a ghost's position in a segment.
  struct Slot {
    int block;
    std::int32_t number;
  };

  /// Collective.
  Space(Mesh whole, int order, DType precision);
  /// One without a mesh, which has only scalars and values on points. Its element is a point.
  static Space of_points(int dimension, DType precision) { return {dimension, precision}; }

  int block_count() const { return static_cast<int>(blocks.size()); }
  /// By block.
  std::vector<const ReferenceElement*> reference_elements() const;
  /// In an element of any block.
  int most_nodes() const;
  Slot slot_of(std::int64_t element) const;
  int block_of(std::int64_t element) const { return slot_of(element).block; }
  /// What lies behind a face of one of a block's elements.
  const Link& link(int block, std::int64_t slot, int face) const {
    return links[(blocks[block].first + slot) * faces_per_element + face];
  }

  /// Those in an array's segment, without ghosts and with them.
  std::int64_t elements(const ArrayType& type, int block) const;
  std::int64_t slots(const ArrayType& type, int block) const;
  /// For a sparse array: the numbers of the block's pages that it holds, ascending.
  std::vector<std::int64_t> pages(const ArrayType& type, int block) const;
  /// Entries of an array in padded order.
  std::size_t size(const ArrayType& type) const;

  std::optional<Mesh> mesh;
  int order = 0;
  DType precision;
  int dimension;
  Communicator ranks;
  std::vector<Block> blocks;
  /// They cover the mesh in order. The rim of each block, widened to whole multiples, is set apart.
  std::vector<ElementRange> ranges;
  std::span<const Link> links;
  int faces_per_element = 0;
  /// Arrays hold positions relative to this, so that they lose no digits to where the mesh lies. It is a
  /// point beside the mesh in float32, and 0 in float64, which has digits to spare.
  Point origin = {};

 private:
  Space(int dimension, DType precision);
};

/// Where a block's element lies in the segment of a sparse array that holds these pages.
std::int64_t sparse_slot(std::span<const std::int64_t> pages, std::int64_t slot);

/// A kernel as it runs on some of one block's elements.
struct GroupedKernel {
  kernel::Kernel kernel;
  int block;
  std::vector<ElementRange> ranges;
};

/// One for each block that has elements here, or two if its curved elements have to do something else.
std::vector<GroupedKernel> split_by_group(const kernel::Kernel& kernel, const Space& space);

}  // namespace opflow
