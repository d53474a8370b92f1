#pragma once

#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

/// Collective. Sorts the elements into few classes, so that no two of one class are within `depth` faces of
/// each other, on any ranks. All ranks have the same number of classes.
std::vector<std::vector<std::int64_t>> colour(const Mesh& mesh, int depth);

/// Collective. Takes a number for each element, and gives it the highest within `depth` faces.
std::vector<std::uint64_t> highest_within(const Mesh& mesh, std::vector<std::uint64_t> tickets, int depth);

}  // namespace opflow
