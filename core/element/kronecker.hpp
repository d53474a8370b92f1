// Matrices that act along the axes of a tensor element, one factor for each axis. Axis 0 is the fastest.
#pragma once

#include <optional>
#include <vector>

#include <opflow/core/element/matrix.hpp>

namespace opflow {

Matrix kronecker(const std::vector<Matrix>& factors);

/// The factors of these sizes whose product the matrix is to round-off, if there are any. A multiple of the
/// identity comes back as exactly the identity, except that the first holds the scale if all are such.
std::optional<std::vector<Matrix>> kronecker_factors(const Matrix& matrix, const std::vector<int>& rows,
                                                     const std::vector<int>& columns);

}  // namespace opflow
