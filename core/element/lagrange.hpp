#pragma once

#include <opflow/core/element/matrix.hpp>

namespace opflow {

/// points × nodes: takes a polynomial's values on lattice(dimension, order) to its values at points given
/// by barycentric coordinates.
Matrix lattice_interpolation(int dimension, int order, const Matrix& points);

}  // namespace opflow
