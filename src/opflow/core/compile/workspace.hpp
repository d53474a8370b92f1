#pragma once

#include <map>

#include <opflow/core/kernel/graph.hpp>

namespace opflow {

using kernel::Extent;
using kernel::Id;
using kernel::Kind;
using kernel::Source;
using kernel::Value;

/// The scalar graph that all passes build in, with the geometry and the reference matrices as values of it.
class Workspace : public kernel::Graph {
 public:
  Workspace(const ReferenceElement& element, DType precision) : element_(element), precision_(precision) {}

  const ReferenceElement& element() const { return element_; }
  int dimension() const { return element_.dimension; }
  DType precision() const { return precision_; }
  Id real(double number) { return constant(number, precision_); }

  Id coordinate(int axis);
  /// The derivative of a reference coordinate along a physical axis.
  Id metric(int reference_axis, int axis);
  Id measure();
  Id normal(int axis);
  /// The face's measure over the element's.
  Id face_scale();
  Id in_region(const std::string& name);
  Id on_boundary(const std::string& name);
  /// Whether a face takes condition `which` of those named.
  Id takes_condition(const std::vector<std::string>& names, int which);
  Id takes_any_condition(const std::vector<std::string>& names);

  /// Each node's share in an integral over the elements (Node) or their faces (FaceNode).
  Id quadrature_weight(Extent extent);
  /// The same table, at the face nodes.
  Id table_on_faces(Id table);

  int volume_matrix(const std::string& name, const Matrix& entries);
  /// A matrix with columns for all face nodes, from a block for each face; a missing block is zero.
  int face_matrix(const std::string& name, const std::map<int, Matrix>& blocks);
  /// Pairs of a matrix and the vector that it multiplies.
  Id product(const std::vector<std::pair<int, Id>>& terms);

 private:
  Id mesh_part(const kernel::MeshArray& what, int component);
  Id table(const std::string& name, Extent extent, const Matrix& entries, int column);

  const ReferenceElement& element_;
  DType precision_;
  std::map<kernel::MeshArray, Id> mesh_arrays_;
};

}  // namespace opflow
