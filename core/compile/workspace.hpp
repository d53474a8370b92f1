#pragma once

#include <map>

#include <opflow/core/compile/compile.hpp>

namespace opflow {

using kernel::Extent;
using kernel::Id;
using kernel::Kind;
using kernel::Source;
using kernel::Value;

/// What `compute` gives for `root`. It is called once for each value, when `known` has the results for all
/// that is `below` that value.
template <class Result>
Result memoised(std::unordered_map<Id, Result>& known, Id root, const auto& below, const auto& compute) {
  kernel::Graph::walk(
      root, [&](Id id) { return known.contains(id); }, below, [&](Id id) { known[id] = compute(id); });
  return known.at(root);
}

/// The scalar graph that all passes build in, with the geometry and the reference matrices as values of it.
class Workspace : public kernel::Graph {
 public:
  explicit Workspace(Target target) : target_(std::move(target)) {}

  const Target& target() const { return target_; }
  const ReferenceElement& element() const { return target_.element; }
  int dimension() const { return element().dimension; }
  DType precision() const { return target_.precision; }
  Id real(double number) { return constant(number, precision()); }
  /// Like convert(), but a constant keeps all its digits if subtract_offsets() is going to round it.
  Id convert_operand(Id value, DType dtype);

  /// An operator's result on the nodes.
  Id on_nodes(Kind kind, std::vector<Id> operands, int index = 0);
  Id at_point(Id value, int point);
  Id fold(Function how, Extent over, Id term);
  /// Whether `value` is a sum or a multiple of terms, with factors that are constant within an element.
  bool combines(const Value& value, const std::function<bool(Id)>& is_term) const;

  /// What a pass has made of each value.
  using Images = std::unordered_map<Id, Id>;
  /// The value `id`, computed from the images of its operands.
  Id rebuilt(Id id, const Images& images);
  /// Applies an operator by pushing it down to the leaves: f(a, b) becomes f(at_leaf(a), at_leaf(b)).
  Id push_down(Id root, Images& images, const std::function<bool(Id)>& is_leaf,
               const std::function<Id(Id)>& at_leaf);

  // Geometry. It holds for curved elements too, unless it says otherwise.
  Id coordinate(int axis);
  /// A coordinate of one of the element's corners, as it is stored: without the origin.
  Id vertex(int corner, int axis);
  /// Whether it is the number that coordinate() adds to the stored positions. Its index is the axis.
  bool is_origin(Id id) const;
  Id measure();
  Id normal(int axis);
  /// The normal of a straight element.
  Id flat_normal(int axis);
  /// Whether a face's flat normal points along one fixed direction.
  Id faces_forward();
  /// The face's measure over the element's. On a grid it is the density of that.
  Id face_scale(Extent points = Extent::Face);
  /// The density of the element's measure, over that measure.
  Id jacobian(Extent grid);
  /// The derivative of a reference coordinate along a physical axis. At Extent::Element it is that of a
  /// straight element; on a grid it is multiplied by the jacobian().
  Id metric(int reference_axis, int axis, Extent points = Extent::Element);
  /// Each point's share in an integral over the element, or its faces. At face nodes it is for flat faces.
  Id quadrature_weight(Extent points);
  /// For an entry of the curved elements' positions or normals, the same on a grid.
  std::optional<Id> geometry_on(Extent grid, Id nodal);

  // Curved elements.
  bool has_curved() const { return target_.curved_elements > 0; }
  Id is_straight();
  Id is_curved_face();
  /// The degree of the metric times the jacobian.
  int metric_degree() const { return element().shape.metric_degree(target_.geometric_order); }
  /// The grid, of this kind, on which a curved element's bilinear forms are exact.
  Extent curved_grid(Extent kind) const;
  /// The reference mass matrix's inverse times the element's own mass matrix over its measure, times `value`.
  Id weighted(Id value);
  /// The inverse of that. Both change nothing on a straight element.
  Id unweighted(Id value);

  // Parts of the mesh.
  Id in_region(const std::string& name);
  Id on_boundary(const std::string& name);
  /// Whether a face takes condition `which` of those named.
  Id takes_condition(const std::vector<std::string>& names, int which);
  Id takes_any_condition(const std::vector<std::string>& names);

  // Constant matrices. Equal names mean equal entries.
  /// A column of a matrix that has a row for each point.
  Id table(const std::string& name, Extent points, const Matrix& entries, int column = 0);
  /// The same table, at the face nodes.
  Id table_on_faces(Id table);
  int matrix_over(Extent columns, const std::string& name, const Matrix& entries);
  /// A matrix with columns for all face nodes, from a block for each face; a missing block is zero.
  int face_matrix(const std::string& name, const std::map<int, Matrix>& blocks);
  int lift_matrix();
  /// Pairs of a matrix and the vector that it multiplies.
  using Terms = std::vector<std::pair<int, Id>>;
  Id product(const Terms& terms, Extent rows = Extent::Node);

 private:
  Id mesh_part(const kernel::MeshArray& what, int component);
  Id own_product(kernel::MeshArray::Kind matrix, Id value);
  /// `straight` on straight elements, and else an entry of an array that only curved ones have.
  Id or_curved(Id straight, const kernel::MeshArray& what, int component = 0);

  Target target_;
  std::map<kernel::MeshArray, Id> mesh_arrays_;
  std::optional<Id> origin_;
};

}  // namespace opflow
