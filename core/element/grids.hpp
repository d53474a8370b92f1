// The matrices that take an element's nodes to quadrature points and back.
#pragma once

#include <opflow/core/element/quadrature.hpp>
#include <opflow/core/element/reference_element.hpp>

namespace opflow {

/// On a collocated element too, `projection` is the exact one. The weak derivative and the lift are then the
/// element's own after a projection, so that terms on grids and on nodes can balance each other.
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

/// A face's points are those of its shape's rule, counted from its own vertices. Faces with fewer points than
/// `per_face` are padded, like their nodes.
struct FaceGrid {
  struct Face {
    const Quadrature& rule;
    /// per_face × nodes_per_face
    Matrix interpolation;
    /// The rule's, with zeros for the padding.
    std::vector<double> weights;
  };

  int per_face;
  std::vector<Face> by_face;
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
