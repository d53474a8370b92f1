// The geometry of curved elements.
#pragma once

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/element_table.hpp>

namespace opflow {

/// The map from the reference element at one point. Measures are densities: their means are the element's
/// and the face's.
struct MapSample {
  ElementShape shape;
  Point position;
  double measure;
  /// The measure times the metric. It is a polynomial.
  points::Metric cofactors;

  /// For a point on that face: the outward normal times the face's measure.
  Point face_vector(int face) const;
};

/// Samples elements of one geometric order at a fixed set of points.
class CurvedMap {
 public:
  CurvedMap(ElementShape shape, int order, const Matrix& points);

  int size() const { return values_.rows; }
  /// `nodes` are those of Mesh::map_nodes().
  MapSample at(std::span<const Point> nodes, int point) const;
  /// Only the sample's measure, which costs less.
  double measure(std::span<const Point> nodes, int point) const;

 private:
  points::Tangents tangents(std::span<const Point> nodes, int point) const;

  ElementShape shape_;
  Matrix values_;
  /// Zero beyond the dimension.
  std::array<Matrix, 3> derivatives_;
};

/// Tells which of an element's nodes are not where a straight element has them. It looks only at the
/// corners of the edge or face that a node is on, so all elements that share the node agree.
class Bends {
 public:
  Bends(ElementShape shape, int order) : lattice_(lattice(shape, order)) {}

  Point straight_position(const Corners& corners, int node) const;
  bool at(const Corners& corners, int node, const Point& position) const;
  /// On one face, or anywhere.
  bool any(const Corners& corners, std::span<const Point> nodes, std::optional<int> face = {}) const;

 private:
  const Lattice& lattice_;
};

/// Whether an element, or one of its faces, needs more than its corners.
bool is_bent(const ElementTable& elements, std::int64_t element, std::optional<int> face = {});
std::int64_t count_bent(const ElementTable& elements);

/// Where an element has a point, if Newton's method converges.
std::optional<ReferenceCoordinates> coordinates_in(const ElementTable& elements, std::int64_t element,
                                                   const Point& point);

}  // namespace opflow
