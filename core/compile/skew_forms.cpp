#include <opflow/core/compile/skew_forms.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

namespace opflow {
namespace {

/// The interior traces that `root` reads away from boundaries.
std::set<Id> own_traces(const Workspace& graph, Id root) {
  std::set<Id> seen, traces;
  const auto below = [&](Id id) {
    std::vector<Id> operands = graph[id].is_pointwise() ? graph[id].operands : std::vector<Id>();
    if (graph.chooses_by_face(id)) operands.erase(operands.begin() + 1);
    return operands;
  };
  kernel::Graph::walk(
      root, [&](Id id) { return seen.contains(id); }, below,
      [&](Id id) {
        seen.insert(id);
        if (graph[id].kind == Kind::Interior) traces.insert(id);
      });
  return traces;
}

/// A sum on faces, in which like terms of the element's own side cancel.
class FaceSum {
 public:
  explicit FaceSum(Workspace& graph) : graph_(graph) {}

  /// `factors` are constant on a face.
  void add(Id id, double number, std::vector<Id> factors = {}) {
    const Value value = graph_[id];
    if (value.kind != Kind::Apply || --budget_ < 0 || own_traces(graph_, id).empty())
      return add_whole(id, number, std::move(factors));
    const Id a = value.operands.front(), b = value.operands.back();
    if (value.is(Function::Add) || value.is(Function::Subtract)) {
      add(a, number, factors);
      add(b, value.is(Function::Add) ? number : -number, factors);
    } else if (value.is(Function::Negate)) {
      add(a, -number, factors);
    } else if (value.is(Function::Multiply) && (is_factor(a) || is_factor(b))) {
      add_multiple(is_factor(a) ? a : b, is_factor(a) ? b : a, number, factors);
    } else if (value.is(Function::Divide) && is_factor(b)) {
      add_multiple(graph_.apply(Function::Divide, {graph_.real(1), b}), a, number, factors);
    } else if (graph_.chooses_by_face(id)) {
      add(b, number, factors);
      add_on_boundary(a, graph_.subtract(value.operands[1], b), number, factors);
    } else {
      add_whole(id, number, factors);
    }
  }

  void add_multiple(Id factor, Id id, double number, std::vector<Id> factors) {
    const Value value = graph_[factor];
    if (value.kind == Kind::Constant)
      return add(id, number * kernel::to_double(value.constant, value.dtype), factors);
    if (graph_.chooses_by_face(factor)) {
      add_multiple(value.operands[2], id, number, factors);
      const Id excess = graph_.subtract(value.operands[1], value.operands[2]);
      return add_on_boundary(value.operands[0], graph_.multiply(excess, id), number, factors);
    }
    factors.insert(std::ranges::upper_bound(factors, factor), factor);
    add(id, number, factors);
  }

  Id total() {
    std::map<double, std::map<std::vector<Id>, Id>> groups;
    for (const auto& [term, number] : terms_) {
      if (number == 0) continue;
      Id& sum = groups[std::abs(number)].emplace(term.first, graph_.real(0)).first->second;
      sum = graph_.apply(number > 0 ? Function::Add : Function::Subtract, {sum, term.second});
    }
    Id all = graph_.real(0);
    for (const auto& [size, sums] : groups) {
      Id group = graph_.real(0);
      for (auto [factors, sum] : sums) {
        for (const Id factor : factors) sum = graph_.multiply(factor, sum);
        group = graph_.add(group, sum);
      }
      all = graph_.add(all, graph_.multiply(graph_.real(size), group));
    }
    return all;
  }

 private:
  bool is_factor(Id id) {
    for (int axis = 0; axis < graph_.dimension(); ++axis)
      if (id == graph_.normal(axis)) return true;
    return within(graph_[id].extent, Extent::Face);
  }

  void add_whole(Id id, double number, std::vector<Id> factors) {
    terms_[{std::move(factors), id}] += number;
  }

  void add_on_boundary(Id condition, Id id, double number, std::vector<Id> factors) {
    add_whole(graph_.where(condition, id, graph_.real(0)), number, std::move(factors));
  }

  Workspace& graph_;
  /// Shared sums are taken apart each time that they are met, which has to end.
  int budget_ = 500;
  std::map<std::pair<std::vector<Id>, Id>, double> terms_;
};

/// A nodal value on the faces, if it follows from the traces that `lifted` has.
std::optional<Id> trace_of(Workspace& graph, Id nodal, const std::vector<Id>& lifted) {
  Workspace::Images traces;
  for (const Id id : graph.cone(lifted, [&](Id id) { return !graph[id].is_pointwise(); }))
    if (graph[id].kind == Kind::Interior) traces[graph[id].operands[0]] = id;
  bool follows = true;
  const auto is_constant = [&](Id id) { return within(graph[id].extent, Extent::Element); };
  const Id trace = graph.push_down(
      nodal, traces, [&](Id id) { return is_constant(id) || !graph[id].is_pointwise(); },
      [&](Id id) {
        follows = follows && is_constant(id);
        return is_constant(id) ? id : graph.real(0);
      });
  return follows ? std::optional(trace) : std::nullopt;
}

std::vector<Id> lifted_by(const Workspace& graph, const std::vector<LinearTerm>& form) {
  std::vector<Id> operands;
  for (const LinearTerm& term : form)
    if (graph[term.applied].kind == Kind::Lift) operands.push_back(graph[term.applied].operands[0]);
  return operands;
}

std::optional<std::vector<LinearTerm>> skew_form(Workspace& graph, const std::vector<LinearTerm>& form) {
  const std::vector<Id> lifted = lifted_by(graph, form);
  if (lifted.empty() || lifted.size() == form.size()) return std::nullopt;
  FaceSum faces(graph);
  std::vector<LinearTerm> terms;
  for (const auto& [coefficient, id] : form) {
    const Value applied = graph[id];
    const Id operand = applied.operands[0];
    if (applied.kind == Kind::Lift) {
      faces.add_multiple(coefficient, operand, 1, {});
      continue;
    }
    const std::optional<Id> trace = trace_of(graph, operand, lifted);
    if (!trace) return std::nullopt;
    faces.add_multiple(coefficient, *trace, 0.5, {graph.normal(applied.index)});
    terms.push_back(
        {applied.kind == Kind::Derivative ? coefficient : graph.apply(Function::Negate, {coefficient}),
         graph.on_nodes(Kind::Derivative, {operand}, applied.index)});
  }
  if (const Id rest = faces.total(); !graph.equals(rest, 0))
    terms.push_back({graph.real(1), graph.on_nodes(Kind::Lift, {rest})});
  return terms;
}

std::size_t count_own_traces(const Workspace& graph, const Forms& forms) {
  std::size_t count = 0;
  for (const auto& [id, terms] : forms) {
    std::set<Id> traces;
    for (const Id lifted : lifted_by(graph, terms)) traces.merge(own_traces(graph, lifted));
    count += traces.size();
  }
  return count;
}

}  // namespace

Forms skew_forms(Workspace& graph, const Forms& nodal) {
  const auto is_other = [](const ReferenceElement& element, bool) { return !element.shape.is_simplex(); };
  if (graph.groups(is_other)) return {};
  Forms skew, replaced;
  for (const auto& [id, terms] : nodal)
    if (auto rewritten = skew_form(graph, terms)) {
      skew[id] = std::move(*rewritten);
      replaced[id] = terms;
    }
  return count_own_traces(graph, skew) < count_own_traces(graph, replaced) ? skew : Forms();
}

int skew_matrix(Workspace& graph, int axis) {
  return graph.matrix_over(
      Extent::Node, fmt::format("skew derivative {}", axis), [=](const ReferenceElement& e) {
        Matrix skew = e.derivative[axis];
        std::ranges::transform(skew.values, e.weak_derivative[axis].values, skew.values.begin(),
                               [](double strong, double weak) { return (strong - weak) / 2; });
        return skew;
      });
}

}  // namespace opflow
