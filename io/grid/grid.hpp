// Values on a regular grid, as velocity models and maps of depth come.
#pragma once

#include <opflow/core/expr/type.hpp>
#include <opflow/core/mesh/points.hpp>
#include <opflow/io/mesh/read_mesh.hpp>

namespace opflow {

using GridIndex = std::array<std::int64_t, 3>;

/// The samples from `first` on, of a grid whose sample i lies at lower + i * spacing.
struct GridWindow {
  Point lower;
  /// Infinite along an axis with one sample.
  Point spacing;
  GridIndex first, counts;
};

struct Grid {
  GridWindow window;
  /// Of a sample.
  Shape shape;
  /// By x, then y, then z, then entry.
  std::vector<double> values;

  /// Multilinear between the samples, or that of the nearest one. Beyond the window it is that of the edge.
  double at(const Point& point, int entry, bool is_nearest) const;
};

/// The points that give an element its shape: its lattice of the mesh's geometric order.
std::vector<Point> shape_points(const Mesh& mesh, std::int64_t element);

/// Collective. Rank 0 reads the file, and each rank gets the window around its part of the mesh. Throws an
/// InputError unless the grid covers the mesh.
Grid read_grid(const Mesh& mesh, const DataSource& source);

}  // namespace opflow
