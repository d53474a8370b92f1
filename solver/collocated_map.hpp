// The geometry of a curved collocated element: the interpolant of its map through its nodes.
#pragma once

#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/geometry.hpp>

namespace opflow {

/// The entries of a matrix that are not zero. Most of a tensor element's are.
class SparseRows {
 public:
  explicit SparseRows(const Matrix& matrix);

  std::vector<Point> operator*(std::span<const Point> values) const;
  std::vector<MapSample> operator*(std::span<const MapSample> samples) const;

 private:
  std::vector<std::vector<std::pair<int, double>>> rows_;
};

class CollocatedMap {
 public:
  /// Both must outlive it.
  CollocatedMap(const Mesh& mesh, const ReferenceElement& element);

  /// The cofactors have no discrete divergence, so that constant states stay constant, and those of a face
  /// depend on its own nodes alone, so that its two sides agree.
  std::vector<MapSample> at_nodes(std::int64_t element) const;
  /// What the nodes' rule makes of the element's measure.
  double measure(std::span<const MapSample> at_nodes) const;
  /// Like element_geometry(), with such measures.
  ElementGeometry geometry(std::int64_t element) const;

 private:
  const Mesh& mesh_;
  const ReferenceElement& element_;
  SparseRows from_lattice_;
  std::vector<SparseRows> derivatives_;
};

}  // namespace opflow
