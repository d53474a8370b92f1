// On a straight element, the metric and each face's normal are constants and commute with the reference
// matrices. A divergence needs fewer products with the metric inside, a gradient with it outside; and
// lift(n * g) needs one lift of g, not one for each component. Terms on quadrature grids, and all terms
// on curved elements, are left to grid_terms.cpp, and quadrilaterals and hexahedra to tensor_forms.cpp.
#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/compile/passes.hpp>
#include <opflow/core/compile/skew_forms.hpp>
#include <opflow/core/compile/tensor.hpp>

namespace opflow {
namespace {

Forms nodal_terms(const Workspace& graph, Forms forms) {
  for (auto& [id, terms] : forms)
    std::erase_if(terms, [&](const LinearTerm& term) {
      const Value& applied = graph[term.applied];
      return applied.kind == Kind::LineTerm || degree_of(graph[applied.operands[0]].extent);
    });
  return forms;
}

/// The forms whose derivatives are cheaper with the metric outside. Forms that share operands decide
/// together: inside, each form takes a product for each reference axis; outside, each operand does.
std::set<Id> choose_metric_outside(const Workspace& graph, const Forms& forms, bool spare_accumulators) {
  std::vector<Id> leader(2 * static_cast<std::size_t>(graph.size()));
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](Id id) {
    while (leader[id] != id) id = leader[id] = leader[leader[id]];
    return id;
  };
  std::set<Id> operands;  // Shifted, since a form may also be another's operand.
  for (const auto& [id, terms] : forms)
    for (const LinearTerm& term : terms)
      if (const Value& applied = graph[term.applied]; applied.kind != Kind::Lift)
        leader[find(*operands.insert(graph.size() + applied.operands[0]).first)] = find(id);

  struct Count {
    int forms = 0, operands = 0, forms_without_lift = 0;
  };
  std::map<Id, Count> counts;
  for (const Id operand : operands) ++counts[find(operand)].operands;
  for (const auto& [id, terms] : forms) {
    ++counts[find(id)].forms;
    counts[find(id)].forms_without_lift += std::ranges::none_of(
        terms, [&](const LinearTerm& term) { return graph[term.applied].kind == Kind::Lift; });
  }

  std::set<Id> outside;
  for (const auto& [id, terms] : forms) {
    const Count& count = counts[find(id)];
    const bool adds_accumulators = graph.dimension() * count.operands > count.forms_without_lift;
    if (count.operands < count.forms && (spare_accumulators || !adds_accumulators)) outside.insert(id);
  }
  return outside;
}

class MetricPlacement {
 public:
  MetricPlacement(Workspace& graph, const Roots& roots, bool spare_accumulators)
      : graph_(graph),
        whole_forms_(find_linear_forms(graph, roots)),
        forms_(nodal_terms(graph, whole_forms_)),
        outside_(choose_metric_outside(graph, forms_, spare_accumulators)),
        cheaper_outside_(choose_metric_outside(graph, forms_, true)),
        spare_accumulators_(spare_accumulators) {
    // A work-item that has a whole element, and so accumulators to spare, holds its own side anyway.
    if (!spare_accumulators)
      for (auto& [id, terms] : skew_forms(graph, forms_)) forms_[*skew_.insert(id).first] = std::move(terms);
    for (const auto& [id, terms] : forms_) gather_lifts(id, terms);
    if (spare_accumulators) return;
    // Plain gradients gain by themselves, whatever other forms share their operands.
    Forms plain = forms_;
    std::erase_if(plain, [&](const auto& form) { return lifts_.contains(form.first); });
    outside_.merge(choose_metric_outside(graph, plain, false));
  }

  /// The transpose then has one product for each entry of an array, for its derivatives and traces together.
  void keep_metric_off_arrays() {
    const auto is_of_array = [&](const LinearTerm& term) {
      return graph_[term.applied].kind == Kind::Lift ||
             graph_[graph_[term.applied].operands[0]].kind == Kind::Part;
    };
    for (const auto& [id, terms] : forms_)
      if (std::ranges::all_of(terms, is_of_array)) outside_.insert(id);
  }

  /// What each form becomes, in terms of the old graph's values.
  std::map<Id, Id> replacements(decltype(tensor_form)& on_tensors = tensor_form) {
    const Id is_tensor =
        graph_.in_groups([](const ReferenceElement& element, bool) { return element.shape.is_tensor(); });
    std::map<Id, Id> all;
    for (const auto& [id, terms] : forms_) {
      Sum sum{{}, graph_.real(0)};
      for (const Kind kind : {Kind::Derivative, Kind::WeakDerivative}) add_derivatives(sum, kind, id);
      if (lifts_.contains(id)) add_lift(sum, lifts_.at(id));
      const std::vector<LinearTerm>& whole = whole_forms_.at(id);
      for (const auto& term : grid_terms(graph_, whole)) sum.inside.push_back(term);
      for (const auto& term : line_terms(graph_, whole, 0)) sum.inside.push_back(term);
      all[id] = graph_.add(graph_.product(sum.inside), sum.outside);
      const auto by_axis = [&, id = id](bool is_curved) {
        return on_tensors(graph_, whole, is_curved, cheaper_outside_.contains(id));
      };
      if (!graph_.equals(is_tensor, 0)) all[id] = graph_.where(is_tensor, by_axis(false), all[id]);
      if (graph_.has_curved())
        all[id] = graph_.where(graph_.is_straight(), all[id],
                               graph_.collocated() ? by_axis(true) : curved_form(graph_, whole));
    }
    return all;
  }

 private:
  /// One product, plus pointwise code on others.
  struct Sum {
    Workspace::Terms inside;
    Id outside;
  };

  /// lift(coefficient * value), and the same as lift(coefficient * normal * factor) where that is possible.
  struct Lifted {
    Id coefficient;
    Id value;
    std::optional<NormalMultiple> along = {};
  };

  void gather_lifts(Id form, const std::vector<LinearTerm>& terms) {
    std::optional<Lifted> lifted;
    for (const auto& [coefficient, applied] : terms) {
      if (graph_[applied].kind != Kind::Lift) continue;
      const Id value = graph_[applied].operands[0];
      if (!lifted) {
        lifted = {coefficient, value};
        continue;
      }
      const Id earlier = graph_.multiply(lifted->coefficient, lifted->value);
      lifted = {graph_.real(1), graph_.add(earlier, graph_.multiply(coefficient, value))};
    }
    if (!lifted) return;
    lifted->along = normal_multiple(graph_, lifted->value);
    if (lifted->along) ++users_of_factor_[{lifted->coefficient, lifted->along->factor}];
    lifts_.emplace(form, *lifted);
  }

  void add_derivatives(Sum& sum, Kind kind, Id form) {
    for (int k = 0; k < graph_.dimension(); ++k) {
      const auto matrix = [&] {
        return skew_.contains(form) ? skew_matrix(graph_, k) : graph_.derivative_matrix(kind, k);
      };
      Id contravariant = graph_.real(0);
      for (const auto& [coefficient, id] : forms_.at(form)) {
        const Value applied = graph_[id];
        if (applied.kind != kind) continue;
        const Id weight = graph_.multiply(coefficient, graph_.metric(k, applied.index));
        const Id operand = applied.operands[0];
        if (outside_.contains(form))
          sum.outside =
              graph_.add(sum.outside, graph_.multiply(weight, graph_.product({{matrix(), operand}})));
        else
          contravariant = graph_.add(contravariant, graph_.multiply(weight, operand));
      }
      if (!graph_.equals(contravariant, 0)) sum.inside.emplace_back(matrix(), contravariant);
    }
  }

  void add_lift(Sum& sum, const Lifted& lifted) {
    const Id scale = graph_.multiply(lifted.coefficient, graph_.face_scale());
    const bool shared = lifted.along && users_of_factor_.at({lifted.coefficient, lifted.along->factor}) > 1;
    const Id scaled = graph_.multiply(scale, shared ? lifted.along->factor : lifted.value);
    if (!shared || !spare_accumulators_) {
      sum.inside.emplace_back(
          graph_.lift_matrix(),
          shared ? graph_.multiply(graph_.flat_normal(lifted.along->axis), scaled) : scaled);
      return;
    }
    for (int face = 0; face < graph_.most(&ReferenceElement::faces); ++face) {
      const int matrix = graph_.face_matrix(
          fmt::format("lift of face {}", face),
          [face](const ReferenceElement& element, int f) { return f == face ? element.lift[f] : Matrix(); });
      const Id normal = graph_.at_point(graph_.flat_normal(lifted.along->axis), face);
      sum.outside = graph_.add(sum.outside, graph_.multiply(normal, graph_.product({{matrix, scaled}})));
    }
  }

  Workspace& graph_;
  Forms whole_forms_;
  /// Their terms on nodes.
  Forms forms_;
  std::set<Id> outside_;
  /// The same if products hold no registers for long, as along lines.
  std::set<Id> cheaper_outside_;
  bool spare_accumulators_;
  std::set<Id> skew_;
  std::map<Id, Lifted> lifts_;
  std::map<std::pair<Id, Id>, int> users_of_factor_;
};

/// The transpose of a collocated element's lift is a trace, unless the lift is cut up by axes.
Id with_whole_lift(Workspace& graph, const std::vector<LinearTerm>& form, bool is_curved,
                   bool metric_outside) {
  std::vector<LinearTerm> rest;
  Id lifted = graph.real(0);
  for (const LinearTerm& term : form) {
    const Id operand = graph[term.applied].operands[0];
    if (graph[term.applied].kind == Kind::Lift && !degree_of(graph[operand].extent))
      lifted = graph.add(lifted, graph.multiply(term.coefficient, operand));
    else
      rest.push_back(term);
  }
  const Id scale = graph.face_scale(is_curved ? Extent::FaceNode : Extent::Face);
  const Id lift = graph.product({{graph.lift_matrix(), graph.multiply(scale, lifted)}});
  return graph.add(tensor_form(graph, rest, is_curved, metric_outside),
                   is_curved ? graph.multiply(graph.inverse_jacobian(), lift) : lift);
}

}  // namespace

// The transpose of a product's term is a product, so it is the terms that have to be few.
std::map<Id, Id> forms_to_transpose(Workspace& graph, const std::vector<Id>& roots,
                                    const CompileOptions& options) {
  MetricPlacement placement(graph, roots, /*spare_accumulators=*/true);
  if (!options.spare_accumulators) placement.keep_metric_off_arrays();
  return placement.replacements(with_whole_lift);
}

Roots place_metric(Workspace& graph, const Roots& roots, const CompileOptions& options) {
  return graph.substitute(roots, MetricPlacement(graph, roots, options.spare_accumulators).replacements());
}

}  // namespace opflow
