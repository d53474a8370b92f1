#pragma once

#include <opflow/core/expr/language.hpp>

namespace opflow {

/// A boundary's values are held among those of all faces, but a host function sees only its own.
/// `masked` says which of the arguments, and last whether the result, are on a boundary. The function
/// returned takes a further argument for each of those: a flag at each face node, set on that boundary.
HostFunction on_all_faces(HostFunction function, std::vector<bool> masked);

}  // namespace opflow
