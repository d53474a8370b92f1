#pragma once

#include <opflow/core/kernel/kernel.hpp>

namespace opflow::opencl {

/// Turns f(interior(q)) back into interior(f(q)) where f(q) is computed on the nodes anyway, or is slow.
/// An element has up to three times as many face nodes as nodes, so this pays wherever a face can read
/// any node's values, as it can in one work-item's private arrays.
kernel::Kernel reuse_node_values(kernel::Kernel kernel);

/// The operands of such traces below `roots`.
std::vector<kernel::Id> reused_node_values(const kernel::Graph& graph, const std::vector<kernel::Id>& roots);

}  // namespace opflow::opencl
