// Gambit's neutral format.
#pragma once

#include <opflow/core/mesh/description.hpp>
#include <opflow/io/mesh/scanner.hpp>

namespace opflow {

/// Element groups become regions, and sets of boundary conditions named faces.
MeshDescription parse_gambit(Scanner in);

}  // namespace opflow
