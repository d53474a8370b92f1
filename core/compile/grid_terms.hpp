// Integrates the terms of a linear form by quadrature, with the geometry inside the matrices.
#pragma once

#include <opflow/core/compile/linear_forms.hpp>

namespace opflow {

/// For a straight element: the terms whose operands are on grids, as terms of one product.
Workspace::Terms grid_terms(Workspace& graph, const std::vector<LinearTerm>& form);

/// The whole form on a curved element. Nodal operands go to grids that are exact for the metric. Only flat
/// faces stay at their nodes, since the element behind them may be straight and must see the same flux.
Id curved_form(Workspace& graph, const std::vector<LinearTerm>& form);

}  // namespace opflow
