#pragma once

#include <utility>

#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/corners.hpp>

namespace opflow {

/// Elements in space, block after block.
struct ElementTable {
  /// Those of one block, element after element.
  struct Lists {
    std::vector<std::int32_t> vertices;
    /// On the lattice of the geometric order. At order 1, only a block with curved elements has them.
    std::vector<Point> nodes;
  };

  int dimension() const { return blocks[0].shape.dimension(); }
  std::int32_t size() const { return blocks.back().end; }

  int block_of(std::int64_t element) const {
    int block = 0;
    while (element >= blocks[block].end) ++block;
    return block;
  }
  ElementShape shape_of(std::int64_t element) const { return blocks[block_of(element)].shape; }
  bool is_affine(std::int64_t element) const { return element >= blocks[block_of(element)].curved_end; }

  std::span<const std::int32_t> vertices_of(std::int64_t element) const {
    const int block = block_of(element);
    const std::size_t each = blocks[block].shape.vertices();
    return {lists[block].vertices.data() + (element - blocks[block].first) * each, each};
  }
  std::span<std::int32_t> vertices_of(std::int64_t element) {
    return writable(std::as_const(*this).vertices_of(element));
  }
  std::span<const Point> nodes_of(std::int64_t element) const {
    const int block = block_of(element);
    const std::size_t each = lists[block].nodes.size() / blocks[block].size();
    return {lists[block].nodes.data() + (element - blocks[block].first) * each, each};
  }
  std::span<Point> nodes_of(std::int64_t element) { return writable(std::as_const(*this).nodes_of(element)); }

  Corners corners_of(std::int64_t element) const {
    const std::int32_t* const numbers = vertices_of(element).data();
    return {shape_of(element), [&](int k) { return vertices[numbers[k]]; }};
  }
  /// Of the corners.
  points::Bounds bounds_of(std::int64_t element) const {
    points::Bounds bounds;
    for (const std::int32_t vertex : vertices_of(element)) bounds.include(vertices[vertex]);
    return bounds;
  }

  std::vector<ElementBlock> blocks;
  /// By block.
  std::vector<Lists> lists;
  std::vector<Point> vertices;
  int geometric_order = 1;
  /// The most of any shape.
  int faces_per_element = 0;
  /// How far a mesh generator may have missed the positions that it meant.
  double noise = 0;

 private:
  template <class T>
  static std::span<T> writable(std::span<const T> entries) {
    return {const_cast<T*>(entries.data()), entries.size()};
  }
};

}  // namespace opflow
