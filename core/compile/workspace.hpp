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

/// Each point's share in the mean over the element, or over its face, as a column.
Matrix reference_weights(const ReferenceElement& element, Extent points);

/// The scalar graph that all passes build in, with the geometry and the reference matrices as values of it.
class Workspace : public kernel::Graph {
 public:
  explicit Workspace(Target target) : target_(std::move(target)) {}

  const Target& target() const { return target_; }
  int dimension() const { return target_.blocks[0].element->dimension; }
  int order() const { return target_.blocks[0].element->order; }
  /// Whether mass matrices are diagonal. There is then only one shape.
  bool collocated() const { return target_.blocks[0].element->collocated; }
  DType precision() const { return target_.precision; }
  Id real(double number) { return constant(number, precision()); }
  /// Like convert(), but a constant keeps all its digits if subtract_offsets() is going to round it.
  Id convert_operand(Id value, DType dtype);

  // Shapes.
  template <class Result>
  using OfElement = std::function<Result(const ReferenceElement&)>;
  using GroupTest = std::function<bool(const ReferenceElement&, bool curved)>;
  /// The largest among the mesh's shapes.
  int most(const OfElement<int>& count) const;
  /// Those of the mesh's groups that pass the test.
  kernel::Groups groups(const GroupTest& test) const;
  /// Whether the element is in such a group. It is a constant if all groups agree.
  Id in_groups(const GroupTest& test);
  /// In each block, the value for its own element.
  Id per_shape(const OfElement<Id>& value);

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
  /// The most that any shape has.
  int corners() const;
  /// A coordinate of one of the element's corners, as it is stored: without the origin.
  Id vertex(int corner, int axis);
  /// Whether it is the number that coordinate() adds to the stored positions. Its index is the axis.
  bool is_origin(Id id) const;
  Id measure();
  /// What the interior penalty takes for that.
  Id penalty_measure();
  Id normal(int axis);
  /// The normal of a straight element. On any other it is one for each face, which both sides agree on.
  Id flat_normal(int axis);
  /// Whether a face's flat normal points along one fixed direction.
  Id faces_forward();
  /// The face's measure over the element's. At the points of a face it is the density of that.
  Id face_scale(Extent points = Extent::Face);
  /// The least of the element's shape.
  Id height_ratio();
  /// The density of the element's measure, over that measure.
  Id jacobian(Extent grid);
  /// Its reciprocal, at the nodes of a collocated element.
  Id inverse_jacobian();
  /// The derivative of a reference coordinate along a physical axis. At Extent::Element it is that of a
  /// straight element; at nodes or on a grid it is multiplied by the jacobian().
  Id metric(int reference_axis, int axis, Extent points = Extent::Element);
  /// The table of reference_weights(). Both sides of a face have the same.
  Id reference_weight(Extent points);
  /// Each point's share in an integral over the element, or its faces. At face nodes it is for flat faces, or
  /// a collocated element.
  Id quadrature_weight(Extent points);
  /// For an entry of the curved elements' positions or normals, the same on a grid.
  std::optional<Id> geometry_on(Extent grid, Id nodal);
  /// `value`, but `instead` at the points that only fill a smaller face up to the size of the largest.
  Id without_padding(Id value, Extent points, kernel::Word instead);

  // Curved elements.
  bool has_curved() const { return curved_groups() != 0; }
  /// Whether curved elements are integrated on grids, and not at their nodes.
  bool has_curved_grids() const { return has_curved() && !collocated(); }
  Id is_straight();
  /// Whether a derivative's strong and weak forms agree. On a curved collocated element they do not.
  Id sums_by_parts();
  Id is_curved_face();
  /// The degree of the metric times the jacobian, on any curved element.
  int metric_degree() const;
  /// The grid, of this kind, on which a curved element's bilinear forms are exact.
  Extent curved_grid(Extent kind) const;
  /// The reference mass matrix's inverse times the element's own mass matrix over its measure, times `value`.
  Id weighted(Id value);
  /// The inverse of that. Both change nothing on a straight element.
  Id unweighted(Id value);

  // Parts of the mesh.
  Id in_region(const std::string& name);
  Id on_boundary(const std::string& name);
  /// From a boundary, or from the faces that take that one of the `conditions`.
  Id distance(const std::string& name, std::vector<std::string> conditions);
  /// Whether a face takes condition `which` of those named.
  Id takes_condition(const std::vector<std::string>& names, int which);
  Id takes_any_condition(const std::vector<std::string>& names);

  // Constant matrices. Equal names mean equal entries. These are built when a kernel needs them, so their
  // functions must outlive the compiler.
  using Entries = OfElement<Matrix>;
  /// A column of a matrix that has a row for each point. It is zero for a shape with fewer columns.
  Id table(const std::string& name, Extent points, Entries entries, int column = 0);
  /// The same table, at the face nodes.
  Id table_on_faces(Id table);
  /// Whether a point is one of those, by their numbers, that `holds` picks. It is a constant where it can be.
  Id mask(const std::string& name, Extent points,
          const std::function<bool(const ReferenceElement&, int point)>& holds);
  int matrix_over(Extent columns, const std::string& name, Entries entries);
  /// A matrix with columns for all face nodes, from a block for each face; an empty block is zero.
  int face_matrix(const std::string& name, std::function<Matrix(const ReferenceElement&, int face)> block);
  int lift_matrix();
  /// Along a reference axis. `kind` is Derivative or WeakDerivative.
  int derivative_matrix(Kind kind, int axis);
  /// From the nodes to a volume grid, and back.
  int interpolation_matrix(Extent grid);
  int projection_matrix(Extent grid);
  /// Pairs of a matrix and the vector that it multiplies.
  using Terms = std::vector<std::pair<int, Id>>;
  Id product(const Terms& terms, Extent rows = Extent::Node);

  /// The nodal values of each Kind::PointSource, for an amplitude of 1.
  std::vector<std::shared_ptr<const kernel::Interpolant>> deltas;

 private:
  kernel::Groups all_groups() const;
  kernel::Groups curved_groups() const;
  /// Among the shapes that have curved elements.
  int most_if_curved(const OfElement<int>& count) const;
  Id in_groups(kernel::Groups chosen);
  /// The first column, or its value for a shape that has only one.
  Id table_or_constant(const std::string& name, Extent points, const Entries& entries);
  Id mesh_part(kernel::MeshArray what, int component);
  Id weighted_by(kernel::MeshArray::Kind matrix, kernel::MeshArray::Kind density, Id value);
  /// An entry of an array that only curved elements have, and `straight` in the groups that lack it.
  Id or_curved(Id straight, const kernel::MeshArray& what, int component = 0);

  Target target_;
  std::map<kernel::MeshArray, Id> mesh_arrays_;
  std::map<std::string, Id> small_tables_;
  std::optional<Id> origin_;
};

}  // namespace opflow
