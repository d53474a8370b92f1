// Periodic sides whose coordinates were rounded.
#pragma once

#include <opflow/core/mesh/description.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {

/// How far a point within these bounds may miss its periodic partner, if the coordinates were printed with
/// six digits. It is small beside `size`, that of the side.
double rounding_error(const points::Bounds& bounds, double size);

/// Moves the nodes of sides that miss their partners by rounding, so that they are exact translates.
/// Otherwise what leaves through one side would not be what enters through the other.
void align_periodic_sides(MeshDescription& mesh);

}  // namespace opflow
