#pragma once

#include <filesystem>

#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

/// Reads a Gmsh file (2.2 or 4.1, text or binary) or a Gambit neutral file, told apart by their contents.
/// Throws an InputError that names the place in the file if it cannot.
/// Collective: rank 0 reads the file, and each rank gets its part.
Mesh read_mesh(const std::filesystem::path& path, const Communicator& communicator = {});

}  // namespace opflow
