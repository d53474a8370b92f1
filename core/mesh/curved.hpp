// The geometry of curved elements.
#pragma once

#include <optional>

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

/// The map from the reference element at one point. Measures are densities: their means are the element's
/// and the face's.
struct MapSample {
  Point position;
  double measure;
  /// [k]: the measure times the gradient of reference coordinate k. It is a polynomial.
  std::array<Point, 3> cofactors;

  /// For a point on that face: the outward normal times the face's measure.
  Point face_vector(int dimension, int face) const;
};

/// Samples elements of one geometric order at a fixed set of points.
class CurvedMap {
 public:
  /// `points` are in barycentric coordinates.
  CurvedMap(int dimension, int order, const Matrix& points);

  int size() const { return values_.rows; }
  /// `nodes` are those of Mesh::curved_nodes().
  MapSample at(std::span<const Point> nodes, int point) const;

 private:
  Matrix values_;
  std::vector<Matrix> derivatives_;
};

/// Finds where an element's map gives a point, by Newton's method from the guess in `barycentric`, one row.
/// Returns whether that converged.
bool invert_map(int order, std::span<const Point> nodes, const Point& point, Matrix& barycentric);

/// Tells which of an element's nodes are not where a straight element has them. It looks only at the
/// corners of the edge or face that a node is on, so all elements that share the node agree.
class Bends {
 public:
  Bends(int dimension, int order)
      : order_(order), dimension_(dimension), lattice_(lattice(dimension, order)) {}

  Point straight_position(const std::array<Point, 4>& corners, int node) const;
  bool at(const std::array<Point, 4>& corners, int node, const Point& position) const;
  /// On one face, or anywhere.
  bool any(const std::array<Point, 4>& corners, std::span<const Point> nodes,
           std::optional<int> face = {}) const;

 private:
  int order_;
  int dimension_;
  std::vector<LatticePoint> lattice_;
};

}  // namespace opflow
