// The matrices that take an element's nodes to quadrature points and back.
#pragma once

#include <opflow/core/element/quadrature.hpp>
#include <opflow/core/element/reference_element.hpp>

namespace opflow {

struct VolumeGrid {
  const Quadrature& rule;
  /// points × nodes
  Matrix interpolation;
  /// Per reference axis, points × nodes.
  std::vector<Matrix> derivative;
  /// nodes × points: the inverse mass matrix times the mean against each basis function.
  Matrix projection;
  /// Per reference axis: the same against the basis functions' derivatives.
  std::vector<Matrix> weak_derivative;
};

/// All faces have the same points, counted from their own vertices.
struct FaceGrid {
  const Quadrature& rule;
  /// The points of one face × its nodes.
  Matrix interpolation;
  /// Those of all faces, as points of the element.
  Matrix points;
  /// nodes × the points of all faces.
  Matrix lift;
};

/// From a row for each node to one for each face node, face by face.
Matrix rows_on_faces(const ReferenceElement& element, const Matrix& by_node);

// Built once and shared.
const VolumeGrid& volume_grid(const ReferenceElement& element, int degree);
const FaceGrid& face_grid(const ReferenceElement& element, int degree);

}  // namespace opflow
