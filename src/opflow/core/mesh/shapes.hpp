// Checks and repairs that look at one element at a time.
#pragma once

#include <opflow/core/mesh/description.hpp>

namespace opflow {

/// Zeroes the coordinates beyond the dimension. Refuses a mesh in which they vary.
void flatten(MeshDescription& mesh);

/// Turns negatively oriented elements over. Refuses flat ones.
void orient(MeshDescription& mesh);

/// Lowers the geometric order to 1 if every node lies where a straight element would have it.
void straighten(MeshDescription& mesh);

/// The measure of oriented elements. Refuses a curved one whose Jacobian is not positive throughout.
double total_measure(const MeshDescription& mesh);

}  // namespace opflow
