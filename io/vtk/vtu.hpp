// VTK's XML format for unstructured grids.
#pragma once

#include <opflow/core/element/vtk_cells.hpp>
#include <opflow/core/expr/type.hpp>
#include <opflow/core/mesh/blocks.hpp>

namespace opflow {

struct VtuArray {
  std::string name;
  /// Complete, and on the volume, per element or one for the whole mesh. The last two become cell data.
  Type type;
  /// In plain order. A place's entries may be among those of other arrays, and then start at `offset`.
  std::span<const double> values;
  int offset = 0;
};

/// The Lagrange cells of a mesh. They share no points, so that jumps show.
class VtuGrid {
 public:
  /// Compresses the points and cells, once for all files.
  VtuGrid(const Mesh& mesh, int order);

  /// The contents of a .vtu file. Vectors and matrices of two dimensions get a third, which viewers expect.
  std::string file(std::span<const VtuArray> arrays) const;

 private:
  /// The elements of one shape, and where their nodes, cells and points start among all.
  struct Part {
    ElementBlock block;
    /// Of one element.
    VtkCells cells;
    /// From its nodes to the points of those.
    Matrix resample;
    std::int64_t first_node, first_point;
  };

  void append_points(const Mesh& mesh, std::string& xml) const;
  template <class Index>
  void append_cells(std::string& xml) const;
  void append(const VtuArray& array, std::string& xml) const;
  template <class T, class Fill>
  void append_array(std::string_view name, int components, bool of_points, const Fill& fill,
                    std::string& xml) const;

  std::vector<Part> parts_;
  std::int64_t elements_, nodes_ = 0, points_ = 0;
  /// The start of every file.
  std::string geometry_;
};

/// The contents of a .pvtu file, which joins .vtu files that have these arrays. It takes none of their
/// values.
std::string pvtu_file(std::span<const VtuArray> arrays, std::span<const std::string> pieces);

/// How all such files start, in every release.
std::string vtu_start();
std::string pvtu_start();

}  // namespace opflow
