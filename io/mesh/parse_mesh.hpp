#pragma once

#include <string_view>

#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

/// read_mesh() for the contents of a file, which messages call `name`.
Mesh parse_mesh(std::string_view contents, const std::string& name);

}  // namespace opflow
