#include <opflow/core/compile/pair_sums.hpp>

#include <fmt/core.h>

namespace opflow {
namespace {

/// The lines of an element along one axis.
class Lines {
 public:
  Lines(const ReferenceElement& element, int axis)
      : derivative_(element.derivative[axis]), length_(element.order + 1), weights_(length_) {
    for (int k = 0; k < axis; ++k) stride_ *= length_;
    for (int node = 0; node < element.nodes; ++node) weights_[position(node)] += element.weights[node];
  }

  int length() const { return length_; }
  int position(int node) const { return node / stride_ % length_; }
  /// The node at another position on the same line.
  int at(int node, int i) const { return node + (i - position(node)) * stride_; }
  int partner(int node, int shift) const { return at(node, (position(node) + shift) % length_); }

  double derivative(int row, int column) const { return derivative_(row, column); }
  /// Of a node's subcell, in the reference coordinate. At the ends, summation by parts makes it -1 / 2 D_00.
  double width(int node) const { return weights_[position(node)] / (-2 * derivative_(0, 0) * weights_[0]); }

 private:
  const Matrix& derivative_;
  int length_;
  int stride_ = 1;
  std::vector<double> weights_;
};

/// One axis of a sum.
class PairsAlong {
 public:
  PairsAlong(Workspace& graph, int axis) : graph_(graph), axis_(axis) {}

  /// `fill` sets what belongs to a node.
  int matrix(const std::string& name,
             const std::function<void(Matrix&, const Lines&, int node)>& fill) const {
    const auto entries = [fill, axis = axis_](const ReferenceElement& element) {
      Matrix made(element.nodes, element.nodes);
      const Lines lines(element, axis);
      for (int node = 0; node < element.nodes; ++node) fill(made, lines, node);
      return made;
    };
    return graph_.matrix_over(Extent::Node, fmt::format("{} on lines {}", name, axis_), entries);
  }

  Id partner(Id value, int shift) const {
    const int selection =
        matrix(fmt::format("partners {}", shift),
               [shift](Matrix& a, const Lines& lines, int i) { a(i, lines.partner(i, shift)) = 1; });
    return graph_.insert({Kind::Partner, graph_[value].dtype, Extent::Node, {}, 0, {}, {value}, {selection}});
  }

  /// This axis' row of the metric. `if_curved` makes that of the pairs from that of the nodes.
  std::vector<Id> normal(const std::function<Id(Id)>& if_curved) const {
    std::vector<Id> row;
    for (int a = 0; a < graph_.dimension(); ++a)
      row.push_back(graph_.where(graph_.is_straight(), graph_.metric(axis_, a),
                                 if_curved(graph_.metric(axis_, a, Extent::Node))));
    return row;
  }

  /// The formula for the pairs of one shift.
  Tensor settle(const Tensor& formula, int shift, const std::vector<Id>& normal) const {
    Workspace::Images images;
    for (int a = 0; a < graph_.dimension(); ++a) images[open_pair_normal(graph_, a)] = normal[a];
    const auto is_leaf = [&](Id id) { return !graph_[id].is_pointwise(); };
    const auto at_leaf = [&](Id id) {
      const Value value = graph_[id];
      return value.kind == Kind::Partner ? partner(value.operands[0], shift) : id;
    };
    return map(formula, [&](Id id) { return graph_.push_down(id, images, is_leaf, at_leaf); });
  }

  void add(Tensor& sum, int weights, const Tensor& fluxes, Id factor) const {
    for (int i = 0; i < sum.size(); ++i) {
      const Id flux = graph_.multiply(factor, fluxes[i]);
      sum.entries[i] = graph_.add(
          sum[i], graph_.insert(
                      {Kind::LineTerm, graph_.precision(), Extent::Node, {}, axis_, {}, {flux}, {weights}}));
    }
  }

 private:
  Workspace& graph_;
  int axis_;
};

Tensor zeros_like(Workspace& graph, const Tensor& a) {
  return map(a, [&](Id) { return graph.real(0); });
}

/// Row i takes the nodes' metric to that of the side behind node i. Its differences are the metric's
/// derivative, so the sides of each subcell close. After Hennemann, Rueda-Ramírez, Hindenlang and Gassner.
void fill_subcell_sides(Matrix& a, const Lines& lines, int node) {
  a(node, lines.at(node, 0)) = 1;
  for (int i = 0; i <= lines.position(node); ++i)
    for (int j = 0, row = lines.at(node, i); j < lines.length(); ++j)
      a(node, lines.at(node, j)) += lines.width(row) * lines.derivative(row, lines.at(node, j));
}

}  // namespace

bool has_lines(const Workspace& graph) {
  return graph.collocated() || (graph.dimension() == 1 && !graph.has_curved());
}

Id open_partner(Workspace& graph, Id value) {
  const DType dtype = graph[value].dtype, real = is_real(dtype) ? dtype : graph.precision();
  if (within(graph[value].extent, Extent::Element)) return value;
  return graph.convert(
      graph.insert({Kind::Partner, real, Extent::Node, {}, 0, {}, {graph.convert(value, real)}}), dtype);
}

Id open_pair_normal(Workspace& graph, int axis) { return graph.table("pair normal", Extent::Node, {}, axis); }

Tensor flux_differences(Workspace& graph, const Tensor& formula, Pairs pairs) {
  const bool is_symmetric = pairs == Pairs::Symmetric;
  const int length = graph.order() + 1;
  Tensor sum = zeros_like(graph, formula);
  for (int axis = 0; axis < graph.dimension(); ++axis)
    for (int shift = 1; shift <= (is_symmetric ? length / 2 : length - 1); ++shift) {
      const PairsAlong along(graph, axis);
      const auto fill = [=](Matrix& a, const Lines& lines, int i) {
        if (is_symmetric && 2 * shift == length && lines.position(i) >= shift) return;  // Its partner has it.
        const int j = lines.partner(i, shift);
        a(i, i) = 2 * lines.derivative(i, j);
        if (is_symmetric) a(j, i) = 2 * lines.derivative(j, i);
      };
      const std::vector<Id> normal = along.normal([&](Id metric) {
        return graph.multiply(graph.add(metric, along.partner(metric, shift)), graph.real(0.5));
      });
      along.add(sum,
                along.matrix(fmt::format("{}differences {}", is_symmetric ? "" : "one-sided ", shift), fill),
                along.settle(formula, shift, normal), graph.real(1));
    }
  return sum;
}

Tensor subcell_differences(Workspace& graph, const Tensor& formula, Pairs pairs) {
  const bool is_symmetric = pairs == Pairs::Symmetric;
  const int last = graph.order();
  Tensor sum = zeros_like(graph, formula);
  for (int axis = 0; axis < graph.dimension(); ++axis) {
    const PairsAlong along(graph, axis);
    const int sides = along.matrix("subcell sides", fill_subcell_sides);
    std::vector<Id> normal = along.normal([&](Id metric) { return graph.product({{sides, metric}}); });
    const Id area = length(graph, {{graph.dimension()}, normal});
    for (Id& entry : normal) entry = graph.apply(Function::Divide, {entry, area});

    const auto ahead = [=](Matrix& a, const Lines& lines, int i) {
      if (lines.position(i) == last) return;
      a(i, i) = 1 / lines.width(i);
      if (const int j = lines.partner(i, 1); is_symmetric) a(j, i) = -1 / lines.width(j);
    };
    along.add(sum, along.matrix(is_symmetric ? "subcells" : "subcells ahead", ahead),
              along.settle(formula, 1, normal), area);
    if (is_symmetric) continue;

    const auto behind = [](Matrix& a, const Lines& lines, int i) {
      if (lines.position(i) > 0) a(i, i) = 1 / lines.width(i);
    };
    for (Id& entry : normal) entry = graph.apply(Function::Negate, {along.partner(entry, last)});
    along.add(sum, along.matrix("subcells behind", behind), along.settle(formula, last, normal),
              along.partner(area, last));
  }
  return sum;
}

Id lumped_lift(Workspace& graph, Id value) {
  const int lift = graph.face_matrix("lumped lift", [](const ReferenceElement& element, int face) {
    Matrix column(element.nodes, 1);
    const int node = element.face_nodes[face][0];
    column(node, 0) = 1 / element.weights[node];
    return column;
  });
  const Id scaled = graph.multiply(graph.face_scale(), value);
  return graph.insert({Kind::LineTerm, graph.precision(), Extent::Node, {}, 0, {}, {scaled}, {lift}});
}

}  // namespace opflow
