#pragma once

#include <filesystem>

#include <opflow/core/mesh/mesh.hpp>

OPFLOW_BEGIN_API

/// Reads a Gmsh or Gambit neutral file. Gmsh files may be of version 2.2 or 4.1, in text or binary. A fault
/// is an InputError that names its place in the file. Rank 0 reads, and each rank gets its part. Collective.
Mesh read_mesh(const std::filesystem::path& path, const Communicator& communicator = {});

OPFLOW_END_API
