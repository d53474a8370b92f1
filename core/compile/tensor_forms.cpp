// Forms on quadrilaterals and hexahedra, as sums over the axes. Each product works along one axis alone, so a
// kernel can keep it in registers line by line.
#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/compile/linear_forms.hpp>

namespace opflow {
namespace {

class AxisTerms {
 public:
  AxisTerms(Workspace& graph, int axis, bool is_curved)
      : graph_(graph), axis_(axis), points_(is_curved ? Extent::Node : Extent::Element) {
    if (is_curved) derive_normals();
  }

  /// With the geometry before the matrix.
  void add_inside(const LinearTerm& term) {
    const Value applied = graph_[term.applied];
    const auto scaled = [&](Id geometry) { return graph_.multiply(term.coefficient, geometry); };
    if (applied.kind != Kind::Lift)
      return add(inside_, graph_.derivative_matrix(applied.kind, axis_),
                 scaled(graph_.metric(axis_, applied.index, points_)), applied.operands[0]);
    add(inside_, lift_matrix(false),
        on_faces(scaled(graph_.face_scale(points_ == Extent::Node ? Extent::FaceNode : Extent::Face))),
        on_faces(applied.operands[0]));
  }

  /// With the geometry behind it. A lift's operand is the normal's entry `direction` times `operand`: on
  /// these two faces that entry, times the face's measure, is plus or minus an entry of the metric.
  void add_outside(Kind kind, int direction, Id coefficient, Id operand) {
    // A derivative and the lift of its jump have one coefficient but for the sign, and then one product.
    const Id opposite = graph_.apply(Function::Negate, {coefficient});
    const bool is_opposite = outside_.contains({direction, opposite});
    add(outside_[{direction, is_opposite ? opposite : coefficient}],
        kind == Kind::Lift ? lift_matrix(true) : graph_.derivative_matrix(kind, axis_),
        graph_.real(is_opposite ? -1 : 1), kind == Kind::Lift ? on_faces(operand) : operand);
  }

  void add_as_they_are(const Workspace::Terms& terms) {
    for (const auto& [matrix, operand] : terms) add(inside_, matrix, graph_.real(1), operand);
  }

  Id sum() const {
    Id total = product(inside_);
    for (const auto& [key, terms] : outside_) {
      const Id weight = graph_.multiply(key.second, graph_.metric(axis_, key.first, points_));
      total = graph_.add(total, graph_.multiply(weight, product(terms)));
    }
    return total;
  }

 private:
  /// For each matrix, what it multiplies.
  using Operands = std::map<int, Id>;

  /// A curved element's normals on these two faces are its metric there, which a line has read anyway. To
  /// read them too would add a fifth to the traffic of a stage.
  void derive_normals() {
    const auto outward = [](const ReferenceElement& element) {
      Matrix signs(element.faces * element.nodes_per_face, 1);
      for (int i = 0; i < signs.rows; ++i) signs(i, 0) = i / element.nodes_per_face % 2 ? 1 : -1;
      return signs;
    };
    std::vector<Id> row;
    Id squares = graph_.real(0);
    for (int a = 0; a < graph_.dimension(); ++a) {
      Id entry = graph_.metric(axis_, a, Extent::Node);
      if (graph_[entry].is(Function::Where))
        entry = graph_[entry].operands[2];  // Its branch for curved elements.
      row.push_back(
          graph_.insert({.kind = Kind::Interior, .dtype = graph_.precision(), .operands = {entry}}));
      squares = graph_.add(squares, graph_.multiply(row.back(), row.back()));
    }
    const Id length = derived_[graph_.face_scale(Extent::FaceNode)] = graph_.apply(Function::Sqrt, {squares});
    const Id factor = graph_.multiply(graph_.table("outward", Extent::FaceNode, outward),
                                      graph_.apply(Function::Divide, {graph_.real(1), length}));
    for (int a = 0; a < graph_.dimension(); ++a) derived_[graph_.normal(a)] = graph_.multiply(factor, row[a]);
  }

  /// A face value, as it is best computed on these two faces.
  Id on_faces(Id value) {
    if (derived_.empty()) return value;
    return graph_.push_down(
        value, derived_, [&](Id id) { return !graph_[id].is_pointwise(); }, std::identity());
  }

  void add(Operands& operands, int matrix, Id factor, Id operand) {
    Id& sum = operands.emplace(matrix, graph_.real(0)).first->second;
    sum = graph_.add(sum, graph_.multiply(factor, operand));
  }

  Id product(const Operands& operands) const { return graph_.product({operands.begin(), operands.end()}); }

  int lift_matrix(bool is_signed) {
    const auto block = [axis = axis_, is_signed](const ReferenceElement& element, int face) {
      if (!element.shape.is_tensor() || face / 2 != axis) return Matrix();
      return scale_rows(std::vector(element.nodes, is_signed && face % 2 == 0 ? -1.0 : 1.0),
                        element.lift[face]);
    };
    return graph_.face_matrix(fmt::format("{}lift along {}", is_signed ? "signed " : "", axis_), block);
  }

  Workspace& graph_;
  int axis_;
  Extent points_;
  Workspace::Images derived_;
  Operands inside_;
  /// By physical axis and coefficient.
  std::map<std::pair<int, Id>, Operands> outside_;
};

}  // namespace

Id tensor_form(Workspace& graph, const std::vector<LinearTerm>& form, bool is_curved, bool metric_outside) {
  Id sum = graph.real(0);
  for (int axis = 0; axis < graph.dimension(); ++axis) {
    AxisTerms terms(graph, axis, is_curved);
    for (const LinearTerm& term : form) {
      const Value applied = graph[term.applied];
      const Id operand = applied.operands[0];
      if (applied.kind == Kind::LineTerm || degree_of(graph[operand].extent)) continue;
      // On a curved element a derivative is the chain rule, and a weak one its adjoint.
      const bool is_outside = is_curved ? applied.kind == Kind::Derivative : metric_outside;
      if (applied.kind != Kind::Lift && is_outside)
        terms.add_outside(applied.kind, applied.index, term.coefficient, operand);
      else if (const auto along = applied.kind == Kind::Lift && metric_outside
                                      ? normal_multiple(graph, operand)
                                      : std::nullopt)
        terms.add_outside(Kind::Lift, along->axis, term.coefficient, along->factor);
      else
        terms.add_inside(term);
    }
    terms.add_as_they_are(line_terms(graph, form, axis));
    sum = graph.add(sum, terms.sum());
  }
  sum = graph.add(sum, graph.product(grid_terms(graph, form)));
  return is_curved ? graph.multiply(graph.inverse_jacobian(), sum) : sum;
}

}  // namespace opflow
