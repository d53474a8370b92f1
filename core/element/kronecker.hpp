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

struct ReferenceElement;

/// The nodes along each axis of a tensor element. A prism has two axes: its triangle, and the line across
/// that. Other shapes have none.
std::vector<int> nodes_by_axis(const ReferenceElement& element);
/// The axis that a face bounds. Faces go by axis.
int axis_of_face(const ReferenceElement& element, int face);

}  // namespace opflow
