// Takes nodal values from the elements and nodes of a file to those of a mesh at some order.
#pragma once

#include <opflow/core/element/shape.hpp>
#include <opflow/io/checkpoint/row_map.hpp>

namespace opflow {

/// Where a file's values lie. Of the arrays by element, each rank has its slab.
struct SavedGeometry {
  ElementShape shape;
  int order = 0;
  std::int64_t element_count = 0;
  /// Elements, in the order of the mesh file, × corners × dimension.
  std::vector<double> corners;
  /// Nodes × corners, in any order.
  Matrix nodes;

  int geometric_order = 1;
  /// Of a curved mesh: elements × lattice points × dimension, and those points × corners.
  std::vector<double> curved_nodes;
  Matrix lattice;
};

/// All members are collective.
class Transfer {
 public:
  /// Throws an InputError, which starts with `place`, unless `mesh` has the saved elements, curved alike.
  /// They and their corners may come in any order, and differ by the rounding of a mesh file.
  Transfer(const SavedGeometry& saved, const Mesh& mesh, const std::string& place);

  /// From this rank's slab of the saved elements × nodes × entries to Field::values() at `order`. Values are
  /// copied at the saved order, interpolated above it, which is exact, and projected in L2 below it.
  std::vector<double> operator()(std::span<const double> slab, int entries, int order) const;

 private:
  /// Notes the symmetries, and returns each element's row in the file.
  std::vector<std::int64_t> find_rows(const SavedGeometry& saved, const std::string& place);
  void compare_curves(const SavedGeometry& saved, const std::string& place) const;

  Mesh mesh_;
  int saved_order_;
  /// By element: the symmetry that takes its corners to the saved ones. It is filled as map_ is made.
  std::vector<std::uint8_t> symmetries_;
  RowMap map_;
  /// By symmetry: the saved node at each of ours.
  std::vector<std::vector<int>> numberings_;
};

}  // namespace opflow
