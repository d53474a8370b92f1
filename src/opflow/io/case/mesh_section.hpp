#pragma once

#include <filesystem>

#include <opflow/core/mesh/mesh.hpp>
#include <opflow/io/case/entry.hpp>

namespace opflow {

/// Reads or generates the mesh that a [mesh] table asks for. `folder` holds the case file.
Mesh load_mesh(const Entry& table, const std::filesystem::path& folder);

}  // namespace opflow
