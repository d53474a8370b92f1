// Takes nodal values from the elements and nodes of a file to those of a mesh at some order.
#pragma once

#include <opflow/core/element/shape.hpp>
#include <opflow/io/checkpoint/row_map.hpp>

namespace opflow {

/// A file's elements of one shape. Of the arrays by element, each rank has its slab.
struct SavedBlock {
  ElementShape shape;
  std::int64_t element_count = 0;
  /// Elements, in the order of the mesh file, × corners × dimension.
  std::vector<double> corners;
  /// Nodes × corners, in any order.
  Matrix nodes;

  /// Of a curved mesh: elements × lattice points × dimension, and those points × corners.
  std::vector<double> curved_nodes = {};
  Matrix lattice = {};
};

/// Where a file's values lie.
struct SavedGeometry {
  int order = 0;
  int geometric_order = 1;
  /// At least one, by rising shape.
  std::vector<SavedBlock> blocks = {};
};

/// All members are collective.
class Transfer {
 public:
  /// Throws an InputError, which starts with `place`, unless `mesh` has the saved elements, curved alike.
  /// They and their corners may come in any order, and differ by the rounding of a mesh file.
  Transfer(const SavedGeometry& saved, const Mesh& mesh, const std::string& place);

  /// From this rank's slab of each block's saved elements × nodes × entries to Field::values() at `order`.
  /// Values are copied at the saved order, and else pass through change_order().
  std::vector<double> operator()(std::span<const std::vector<double>> slabs, int entries, int order) const;

 private:
  /// For one of the mesh's blocks.
  struct Part {
    RowMap map;
    /// By element: the symmetry that takes its corners to the saved ones.
    std::vector<std::uint8_t> symmetries;
    /// By symmetry: the saved node at each of ours.
    std::vector<std::vector<int>> numberings;
  };

  void compare_curves(const SavedBlock& saved, std::size_t block, const std::string& place) const;

  Mesh mesh_;
  int saved_order_;
  std::vector<Part> parts_;
};

}  // namespace opflow
