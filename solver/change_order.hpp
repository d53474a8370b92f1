// Takes nodal values to another order.
#pragma once

#include <opflow/core/mesh/mesh.hpp>
#include <opflow/scheduler/conversion.hpp>

namespace opflow {

/// Lets the conversion of one block change the order. A higher order gets the same polynomials. A lower one
/// gets the L2 projection, which keeps each element's integral.
///
/// A curved tensor element has no matrix of its own for that. It gets the projection of an affine one, plus
/// the constant that keeps its integral.
void add_order_change(Conversion& conversion, const Mesh& mesh, int block, int from, int to);

/// Does it on the host, to values in the order of Field::values().
std::vector<double> change_order(const Mesh& mesh, std::vector<double> values, int from, int to);

}  // namespace opflow
