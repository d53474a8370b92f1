#include <opflow/core/compile/pair_sums.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/compile/halves.hpp>

namespace opflow {
namespace {

/// The lines of an element along one axis.
class Lines {
 public:
  Lines(const ReferenceElement& element, int axis)
      : derivative_(element.derivative[axis]),
        length_(element.order + 1),
        weights_(length_),
        digits_(length_) {
    std::iota(digits_.begin(), digits_.end(), 0);
    if (element.dimension == 1)  // A segment lists its ends first.
      std::ranges::sort(digits_, {}, [&](int node) { return element.points(node, 1); });
    for (int k = 0; k < axis; ++k) stride_ *= length_;
    for (int node = 0; node < element.nodes; ++node) weights_[position(node)] += element.weights[node];
  }

  int length() const { return length_; }
  int position(int node) const {
    return static_cast<int>(std::ranges::find(digits_, node / stride_ % length_) - digits_.begin());
  }
  /// The node at another position on the same line.
  int at(int node, int i) const { return node + (digits_[i] - digits_[position(node)]) * stride_; }
  int partner(int node, int shift) const { return at(node, (position(node) + shift) % length_); }

  double derivative(int row, int column) const { return derivative_(row, column); }
  /// Of a node's subcell, in the reference coordinate. At the ends, summation by parts makes it -1 / 2 D_00.
  double width(int node) const { return weights_[position(node)] / (-2 * derivative_(0, 0) * weights_[0]); }

 private:
  const Matrix& derivative_;
  int length_;
  int stride_ = 1;
  std::vector<double> weights_;
  /// By position: what it adds to a node's number, in strides.
  std::vector<int> digits_;
};

Id line_term(Workspace& graph, int axis, int matrix, Id value) {
  return graph.insert({Kind::LineTerm, graph.precision(), Extent::Node, {}, axis, {}, {value}, {matrix}});
}

/// Sets the entries of a matrix that belong to one node.
using Fill = std::function<void(Matrix&, const Lines&, int node)>;

/// The pairs of one shift along an axis, and how their fluxes enter the sum.
struct Shift {
  int nodes;
  std::vector<Id> normal;
  std::string name;
  Fill weights;
  /// A factor on each flux.
  std::optional<Id> area = {};
};

class PairSum {
 public:
  PairSum(Workspace& graph, const Tensor& formula)
      : graph_(graph),
        formula_(mapped(formula.entries, [&](Id id) { return take_out_halves(graph, id); })),
        sum_(map(formula, [&](Id) { return graph.real(0); })) {}

  int matrix(int axis, const std::string& name, const Fill& fill, int exponent = 0) const {
    const auto entries = [=](const ReferenceElement& element) {
      Matrix made(element.nodes, element.nodes);
      const Lines lines(element, axis);
      for (int node = 0; node < element.nodes; ++node) fill(made, lines, node);
      return scale_rows(std::vector(element.nodes, std::ldexp(1.0, exponent)), made);
    };
    return graph_.matrix_over(Extent::Node, fmt::format("2^{} × {} on lines {}", exponent, name, axis),
                              entries);
  }

  Id partner(int axis, int shift, Id value) const {
    const auto select = [shift](Matrix& a, const Lines& lines, int i) { a(i, lines.partner(i, shift)) = 1; };
    const int selection = matrix(axis, fmt::format("partners {}", shift), select);
    return graph_.insert({Kind::Partner, graph_[value].dtype, Extent::Node, {}, 0, {}, {value}, {selection}});
  }

  /// An axis' row of the metric. `if_curved` makes that of the pairs from that of the nodes.
  std::vector<Id> normal(int axis, const std::function<Id(Id)>& if_curved) const {
    std::vector<Id> row(graph_.dimension());
    for (int a = 0; a < graph_.dimension(); ++a)
      row[a] = graph_.where(graph_.is_straight(), graph_.metric(axis, a),
                            if_curved(graph_.metric(axis, a, Extent::Node)));
    return row;
  }

  void add(int axis, const Shift& shift) {
    Workspace::Images images;
    for (int a = 0; a < graph_.dimension(); ++a) images[open_pair_normal(graph_, a)] = shift.normal[a];
    const auto is_leaf = [&](Id id) { return !graph_[id].is_pointwise(); };
    const auto settle = [&](Id id) {
      return graph_[id].kind == Kind::Partner ? partner(axis, shift.nodes, graph_[id].operands[0]) : id;
    };
    for (int i = 0; i < sum_.size(); ++i) {
      Id flux = graph_.push_down(formula_[i].rest, images, is_leaf, settle);
      if (shift.area) flux = graph_.multiply(*shift.area, flux);
      const int weights = matrix(axis, shift.name, shift.weights, formula_[i].exponent);
      sum_.entries[i] = graph_.add(sum_[i], line_term(graph_, axis, weights, flux));
    }
  }

  const Tensor& sum() const { return sum_; }

 private:
  Workspace& graph_;
  std::vector<Halved> formula_;
  Tensor sum_;
};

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
  PairSum sum(graph, formula);
  for (int axis = 0; axis < graph.dimension(); ++axis)
    for (int shift = 1; shift <= (is_symmetric ? length / 2 : length - 1); ++shift) {
      const auto mean = [&](Id metric) {
        return graph.multiply(graph.add(metric, sum.partner(axis, shift, metric)), graph.real(0.5));
      };
      const auto weights = [=](Matrix& a, const Lines& lines, int i) {
        if (is_symmetric && 2 * shift == length && lines.position(i) >= shift) return;  // Its partner has it.
        const int j = lines.partner(i, shift);
        a(i, i) = 2 * lines.derivative(i, j);
        if (is_symmetric) a(j, i) = 2 * lines.derivative(j, i);
      };
      const std::string name = fmt::format("{}differences {}", is_symmetric ? "" : "one-sided ", shift);
      sum.add(axis, {shift, sum.normal(axis, mean), name, weights});
    }
  return sum.sum();
}

Tensor subcell_differences(Workspace& graph, const Tensor& formula, Pairs pairs) {
  const bool is_symmetric = pairs == Pairs::Symmetric;
  const int last = graph.order();
  const auto ahead = [=](Matrix& a, const Lines& lines, int i) {
    if (lines.position(i) == last) return;
    a(i, i) = 1 / lines.width(i);
    if (const int j = lines.partner(i, 1); is_symmetric) a(j, i) = -1 / lines.width(j);
  };
  const auto behind = [](Matrix& a, const Lines& lines, int i) {
    if (lines.position(i) > 0) a(i, i) = 1 / lines.width(i);
  };
  PairSum sum(graph, formula);
  for (int axis = 0; axis < graph.dimension(); ++axis) {
    const int sides = sum.matrix(axis, "subcell sides", fill_subcell_sides);
    std::vector<Id> normal = sum.normal(axis, [&](Id metric) { return graph.product({{sides, metric}}); });
    const Id area = length(graph, {{graph.dimension()}, normal});
    for (Id& entry : normal) entry = graph.apply(Function::Divide, {entry, area});
    sum.add(axis, {1, normal, is_symmetric ? "subcells" : "subcells ahead", ahead, area});
    if (is_symmetric) continue;
    for (Id& entry : normal) entry = graph.apply(Function::Negate, {sum.partner(axis, last, entry)});
    sum.add(axis, {last, normal, "subcells behind", behind, sum.partner(axis, last, area)});
  }
  return sum.sum();
}

Id lumped_lift(Workspace& graph, Id value) {
  const int lift = graph.face_matrix("lumped lift", [](const ReferenceElement& element, int face) {
    Matrix column(element.nodes, 1);
    const int node = element.face_nodes[face][0];
    column(node, 0) = 1 / element.weights[node];
    return column;
  });
  return line_term(graph, 0, lift, graph.multiply(graph.face_scale(), value));
}

}  // namespace opflow
