// On a straight element, a derivative D and its weak form W sum to the lift of the normal times the trace.
// So each is ±(D - W) / 2 plus half of that lift, and that half cancels the element's own share in a central
// flux. The faces of a viscous term then read only the neighbour's values.
#pragma once

#include <opflow/core/compile/linear_forms.hpp>

namespace opflow {

using Forms = std::map<Id, std::vector<LinearTerm>>;

/// The same forms on a straight simplex, if each of their derivatives stands for skew_matrix(). It leaves out
/// those that cannot be written so, and all of them unless that saves a trace.
Forms skew_forms(Workspace& graph, const Forms& nodal);

/// (D - W) / 2, along a reference axis.
int skew_matrix(Workspace& graph, int axis);

}  // namespace opflow
