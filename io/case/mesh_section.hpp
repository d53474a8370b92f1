#pragma once

#include <filesystem>

#include <opflow/core/mesh/mesh.hpp>
#include <opflow/io/case/entry.hpp>
#include <opflow/solver/capacity.hpp>

namespace opflow {

/// Reads or generates the mesh that a [mesh] table asks for. `folder` holds the case file.
/// A box is built only if a device has room for the rest of `size` on it.
Mesh load_mesh(const Entry& table, const std::filesystem::path& folder, ProblemSize size,
               const Communicator& ranks);

}  // namespace opflow
