// Finds a mesh's elements among those of a file.
#pragma once

#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/corners.hpp>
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

/// By element: its row in the file, and the symmetry that takes its corners to the saved ones.
struct Origins {
  std::vector<std::int64_t> rows;
  std::vector<std::uint8_t> symmetries;
};

/// Collective. Throws an InputError, which starts with `place`, unless the file has the mesh's elements.
Origins find_origins(const SavedGeometry& saved, const Mesh& mesh, const std::string& place);

// For further comparisons of the two meshes.

/// How far a saved point of this element may lie from ours.
double match_tolerance(const Corners& corners);
Point point_in(std::span<const double> points, std::int64_t index, int dimension);
inline std::string point_text(int dimension, const Point& point) { return place_text(dimension, point, 10); }
[[noreturn]] void refuse_saved_mesh(const std::string& place, std::string_view difference);

}  // namespace opflow
