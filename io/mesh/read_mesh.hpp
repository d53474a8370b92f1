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

/// Names a view in a Gmsh file, a field in a checkpoint, or a regular grid in an HDF5 or .npy file.
struct DataSource {
  /// How elements take their values from a grid. See docs/meshes.md.
  enum class Sampling : std::uint8_t { Automatic, Linear, Nearest, Mean };

  std::filesystem::path file;
  /// A .npy file needs none.
  std::string name = {};
  /// The view's time step, if it has several.
  std::optional<int> step = {};
  /// The mesh's Gmsh file, if `file` does not number nodes and elements.
  std::filesystem::path mesh_file = {};

  /// A grid's least and greatest coordinates, which are those of its outermost samples.
  std::vector<double> lower = {};
  std::vector<double> upper = {};
  /// The coordinate along which each index runs, such as {"-y", "x"} for rows from the top down. The default
  /// is x, y, z.
  std::vector<std::string> axes = {};
  Sampling sampling = Sampling::Automatic;
};

OPFLOW_END_API
