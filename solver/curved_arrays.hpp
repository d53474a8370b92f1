#pragma once

#include <opflow/scheduler/backend.hpp>

namespace opflow {

/// One of the arrays that only the group of curved elements has, in plain order.
std::vector<double> curved_values(const Space& space, const kernel::MeshArray& what);

}  // namespace opflow
