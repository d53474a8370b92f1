#pragma once

#include <opflow/core/element/matrix.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

/// The Conversion::matrices that take one block's nodal values to another order: exactly if that is higher,
/// and else by L2 projection, which keeps each element's integral.
std::vector<Matrix> order_matrices(const Mesh& mesh, int block, int from, int to);

/// Applies them on the host, to values in the order of Field::values().
std::vector<double> change_order(const Mesh& mesh, std::vector<double> values, int from, int to);

}  // namespace opflow
