// VTK's XML format for unstructured grids.
#pragma once

#include <opflow/core/element/vtk_cells.hpp>
#include <opflow/core/expr/type.hpp>
#include <opflow/core/mesh/blocks.hpp>

namespace opflow {

struct VtuArray {
  std::string name;
  /// Complete and real. It is on the grid's volume or boundary, per element or one for the whole mesh. The
  /// last two become cell data.
  Type type;
  /// In plain order. A place's entries may be among those of other arrays, and then start at `offset`, `step`
  /// apart.
  std::span<const double> values;
  int offset = 0;
  int step = 1;
};

/// The Lagrange cells of a mesh. They share no points, so that jumps show.
class VtuGrid {
 public:
  /// Compresses the points and cells, once for all files.
  VtuGrid(const Mesh& mesh, int order);
  /// Of some faces, at least one. They are sorted, and their cells face outward.
  VtuGrid(const Mesh& mesh, int order, std::span<const std::int64_t> faces);

  /// The contents of a .vtu file. Vectors and matrices of two dimensions get a third, which viewers expect.
  std::string file(std::span<const VtuArray> arrays) const;

 private:
  /// The elements of one shape, or one face of some of them, and where their nodes and points start among
  /// all.
  struct Part {
    ElementShape shape;
    /// Of one element, whose vertex functions give the points.
    VtkCells cells;
    /// From its nodes to the points of those.
    Matrix resample;
    std::int64_t size = 0, first_element = 0, first_node = 0, first_point = 0;
    /// Only for faces, which do not follow one another.
    std::vector<std::int64_t> elements = {}, first_nodes = {};

    std::int64_t element(std::int64_t i) const { return elements.empty() ? first_element + i : elements[i]; }
    std::int64_t node(std::int64_t i) const {
      return elements.empty() ? first_node + i * resample.columns : first_nodes[i];
    }
  };

  void make_geometry(const Mesh& mesh);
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
