// Refusing a mesh in its author's terms.
#pragma once

#include <string_view>

#include <opflow/core/mesh/description.hpp>

namespace opflow {

/// With this many, face numbers still fit in 32 bits.
constexpr std::int64_t most_elements(int faces_per_element) {
  return faces_per_element <= 4 ? 500'000'000 : 350'000'000;
}

/// What messages call an element.
std::uint64_t tag_of(const MeshDescription& mesh, std::int64_t element);

/// "(x, y)"
std::string place_text(int dimension, const Point& place, int digits = 6);

/// Throws an InputError about the mesh.
[[noreturn]] void reject(const MeshDescription& mesh, std::string_view cause, std::string_view fix);

/// Rejects sizes that do not fit together, indices out of range and coordinates that are not finite. Fills in
/// the vertex counts of named faces.
void check_and_complete(MeshDescription& mesh);

}  // namespace opflow
