#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <opflow/core/base/export.hpp>

OPFLOW_BEGIN_API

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
