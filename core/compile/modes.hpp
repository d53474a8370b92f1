// Modal transforms, for one scalar value at a time.
#pragma once

#include <opflow/core/compile/workspace.hpp>

namespace opflow {

Id mode_degree(Workspace& graph);
Id to_modes(Workspace& graph, Id value);
/// A filter, from_modes(gain(mode_degree()) * to_modes(u)), becomes one matrix, but on tensor elements.
Id from_modes(Workspace& graph, Id value);

}  // namespace opflow
