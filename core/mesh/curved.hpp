// The geometry of curved elements.
#pragma once

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/corners.hpp>

namespace opflow {

/// An element's share of the curved nodes.
inline std::span<const Point> nodes_of(const MeshDescription& mesh, std::int64_t element) {
  const std::size_t each = mesh.curved_nodes.size() / mesh.element_count();
  return std::span(mesh.curved_nodes).subspan(element * each, each);
}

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
  /// `nodes` are those of Mesh::curved_nodes().
  MapSample at(std::span<const Point> nodes, int point) const;

 private:
  ElementShape shape_;
  Matrix values_;
  std::vector<Matrix> derivatives_;
};

/// Where an element's map gives a point, if Newton's method converges from the guess.
std::optional<ReferenceCoordinates> invert_map(ElementShape shape, int order, std::span<const Point> nodes,
                                               const Point& point, ReferenceCoordinates guess);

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

}  // namespace opflow
