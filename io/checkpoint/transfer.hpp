// Takes nodal values from the elements and nodes of a file to those of a mesh at some order.
#pragma once

#include <opflow/io/checkpoint/matching.hpp>

namespace opflow {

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
  void compare_curves(const SavedGeometry& saved, const std::string& place) const;

  Mesh mesh_;
  int saved_order_;
  Origins origins_;
  RowMap map_;
  /// By symmetry: the saved node at each of ours.
  std::vector<std::vector<int>> numberings_;
};

}  // namespace opflow
