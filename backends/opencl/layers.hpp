// Products within the layers of a prism. A team has a member for each node of a layer, which puts its
// operands in local memory. The members then share out whole layers, so that each operand is read once.
#pragma once

#include <opflow/backends/opencl/team_memory.hpp>

namespace opflow::opencl {

/// In reals.
int room_for_layers(const FactoredKernel& kernel, const std::vector<Level>& levels);

/// Adds terms whose operands are on nodes, or on the faces around the layers, to their products.
void multiply_layers(const FactoredKernel& kernel, ElementWriter& writer, TeamMemory& memory,
                     const Plan& plan, Extent extent, const std::vector<ProductTerm>& terms);

}  // namespace opflow::opencl
