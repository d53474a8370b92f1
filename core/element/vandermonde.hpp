// Nodal bases on any nodes, by inverting the values that a shape's modes have there.
#pragma once

#include <opflow/core/element/polynomials.hpp>
#include <opflow/core/element/reference_element.hpp>

namespace opflow {

/// Rounds the points to a table.
Matrix table_of(ElementShape shape, const std::vector<VertexWeights>& points);

/// With exact mass matrices. The shape's modes must go by rising degree.
ReferenceElement element_from_modes(ElementShape shape, int order, const std::vector<VertexWeights>& nodes);

Matrix lattice_interpolation_from_modes(ElementShape shape, int order, const Matrix& at);
std::vector<Matrix> lattice_derivatives_from_modes(ElementShape shape, int order, const Matrix& at);

}  // namespace opflow
