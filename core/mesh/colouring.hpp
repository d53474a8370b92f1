#pragma once

#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

/// Collective. Sorts the elements into few classes, so that no two of one class are within `depth` faces of
/// each other, on any ranks. All ranks have the same number of classes.
std::vector<std::vector<std::int64_t>> colour(const Mesh& mesh, int depth);

}  // namespace opflow
