#pragma once

#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

/// Takes nodal values, in the order of Field::values(), to another order: exactly if that is higher, and
/// else by L2 projection, which keeps each element's integral.
std::vector<double> change_order(const Mesh& mesh, std::vector<double> values, int from, int to);

}  // namespace opflow
