#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace opflow {

/// Where values on a mesh come from: a view of a Gmsh file, or a field of a checkpoint.
struct DataSource {
  std::filesystem::path file;
  std::string name;
  /// Which of a view's time steps. It may be left out if there is only one.
  std::optional<int> step = {};
  /// The Gmsh file that the mesh came from. It gives the numbers of nodes and elements if `file` does not.
  std::filesystem::path mesh_file = {};
};

}  // namespace opflow
