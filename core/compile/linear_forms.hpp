// The sums of derivatives and lifts in a graph, such as -div(F)[i] + lift(f)[i] / 2.
#pragma once

#include <opflow/core/compile/workspace.hpp>

namespace opflow {

struct LinearTerm {
  /// Constant within an element, so that it commutes with the operator.
  Id coefficient;
  /// A value whose kind needs the metric.
  Id applied;
};

/// The largest such sums among the values that `roots` need, by their ids. Every derivative and lift
/// is a term of one or more of them.
std::map<Id, std::vector<LinearTerm>> find_linear_forms(Workspace& graph, const std::vector<Id>& roots);

/// One entry of the normal, times a factor.
struct NormalMultiple {
  int axis;
  Id factor;
};

std::optional<NormalMultiple> normal_multiple(Workspace& graph, Id value);

/// For a straight or collocated element: the terms whose operands are on grids, as terms of one product.
Workspace::Terms grid_terms(Workspace& graph, const std::vector<LinearTerm>& form);

/// The form's LineTerms along one axis, likewise.
Workspace::Terms line_terms(Workspace& graph, const std::vector<LinearTerm>& form, int axis);

/// The whole form on a curved element. Nodal operands go to grids that are exact for the metric. Only flat
/// faces stay at their nodes, since the element behind them may be straight and must see the same flux.
Id curved_form(Workspace& graph, const std::vector<LinearTerm>& form);

/// The whole form on a tensor element that is affine, or else curved and collocated.
Id tensor_form(Workspace& graph, const std::vector<LinearTerm>& form, bool is_curved, bool metric_outside);

/// What place_metric() makes of each form, in terms of the graph's own values, but in the way whose transpose
/// is cheapest.
std::map<Id, Id> forms_to_transpose(Workspace& graph, const std::vector<Id>& roots,
                                    const CompileOptions& options);

}  // namespace opflow
