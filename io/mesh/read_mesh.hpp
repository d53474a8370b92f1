#pragma once

#include <filesystem>
#include <optional>

#include <opflow/core/mesh/mesh.hpp>

OPFLOW_BEGIN_API

/// Reads a Gmsh or Gambit neutral file, which gzip or xz may have compressed. Gmsh files may be of
/// version 2.2 or 4.1, in text or binary. `periodic` joins pairs of named boundaries that are translates of
/// each other. A fault is an InputError that names its place in the file. Rank 0 reads, and each rank gets
/// its part. Collective.
Mesh read_mesh(const std::filesystem::path& path, const Communicator& communicator = {},
               const std::vector<BoundaryPair>& periodic = {});

/// Names a view in a Gmsh file, or a field in a checkpoint.
struct DataSource {
  std::filesystem::path file;
  std::string name;
  /// The view's time step, if it has several.
  std::optional<int> step = {};
  /// The mesh's Gmsh file, if `file` does not number nodes and elements.
  std::filesystem::path mesh_file = {};
};

OPFLOW_END_API
