// Hashes that a state's history can hold: whole numbers that are exact as doubles. Checkpoints store them, so
// they are the same on every platform.
#pragma once

#include <string_view>

#include <opflow/core/mesh/mesh.hpp>
#include <opflow/solver/field.hpp>

namespace opflow {

double fingerprint(std::string_view text);
/// Collective. Of the bits of a field's values. On the mesh, it does not depend on the number of ranks.
double fingerprint(const Field& field, const Mesh& mesh);

}  // namespace opflow
