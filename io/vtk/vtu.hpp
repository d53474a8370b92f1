// VTK's XML format for unstructured grids.
#pragma once

#include <opflow/core/element/matrix.hpp>
#include <opflow/core/expr/type.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

struct VtuArray {
  std::string name;
  /// Complete, and on the volume, per element or one for the whole mesh. The last two become cell data.
  Type type;
  /// In plain order. A place's entries may be among those of other arrays, and then start at `offset`.
  std::span<const double> values;
  int offset = 0;
};

/// A Lagrange cell for each element of a mesh. Cells share no points, so that jumps show.
class VtuGrid {
 public:
  /// Compresses the points and cells, once for all files.
  VtuGrid(const Mesh& mesh, int order);

  /// The contents of a .vtu file. Vectors and matrices of two dimensions get a third, which viewers expect.
  std::string file(std::span<const VtuArray> arrays) const;

 private:
  void append(const VtuArray& array, std::string& xml) const;

  std::int64_t cells_;
  /// From an element's nodes to its cell's points.
  Matrix resample_;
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
