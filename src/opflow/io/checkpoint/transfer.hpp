// Takes nodal values from the elements and nodes of a file to those of a mesh at some order.
#pragma once

#include <span>

#include <opflow/core/element/matrix.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

/// Where a file's values lie.
struct SavedGeometry {
  int dimension = 0;
  int order = 0;
  /// Elements, in the order of the mesh file, × corners × dimension.
  std::vector<double> corners;
  /// Nodes × corners, in any order.
  Matrix nodes;

  int geometric_order = 1;
  /// Of a curved mesh: elements × lattice points × dimension, and those points × corners.
  std::vector<double> curved_nodes;
  Matrix lattice;

  std::int64_t element_count() const { return std::ssize(corners) / (dimension * (dimension + 1)); }
};

class Transfer {
 public:
  /// Where one of the mesh's elements is in the file.
  struct Origin {
    std::int32_t row;
    std::int32_t numbering;
  };

  /// Throws an InputError, which starts with `place`, unless `mesh` has the saved elements, curved alike.
  /// They and their corners may come in any order, and differ by the rounding of a mesh file.
  Transfer(const SavedGeometry& saved, const Mesh& mesh, const std::string& place);

  /// From the saved elements × nodes × entries to Field::values() at `order`. Values are copied at the saved
  /// order, interpolated above it, which is exact, and projected in L2 below it.
  std::vector<double> operator()(std::span<const double> saved, int order) const;

 private:
  Mesh mesh_;
  int saved_order_;
  /// For each order in which the corners may have been saved: the saved node at each of ours.
  std::vector<std::vector<int>> numberings_;
  std::vector<Origin> origins_;
};

}  // namespace opflow
