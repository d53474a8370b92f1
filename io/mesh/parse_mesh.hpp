// Meshes from the contents of files.
#pragma once

#include <opflow/core/mesh/description.hpp>
#include <opflow/io/mesh/scanner.hpp>

namespace opflow {

/// read_mesh() for the contents of a file, which messages call `name`.
Mesh parse_mesh(std::string_view contents, const std::string& name);

/// Gambit's neutral format. Element groups become regions, and sets of boundary conditions named faces.
MeshDescription parse_gambit(Scanner in);

}  // namespace opflow
