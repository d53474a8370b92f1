#pragma once

#include <functional>

#include <opflow/core/mesh/description.hpp>
#include <opflow/core/mesh/element_table.hpp>

namespace opflow {

/// Two boundaries that are to be glued.
struct NamedSides {
  BoundaryPair names;
  /// Face after face of the first, its vertices with their partners.
  PeriodicSide corners = {};
  std::vector<int> vertex_counts = {};
};

/// A mesh while it is assembled.
struct Draft : ElementTable {
  /// Groups the elements of a description that has been checked by shape.
  explicit Draft(MeshDescription description);

  /// What messages call an element.
  std::uint64_t tag_of(std::int64_t element) const {
    return tags.empty() ? original_indices[element] : tags[original_indices[element]];
  }
  std::uint64_t tag_at_face(std::int32_t face) const { return tag_of(face / faces_per_element); }

  std::string source;
  std::vector<std::int32_t> original_indices;
  /// By original index.
  std::vector<std::uint64_t> tags;
  std::vector<NamedFaces> faces;
  /// Their members are original indices.
  std::vector<Group> regions;
  std::vector<PeriodicSide> periodic;
  std::vector<NamedSides> named_sides;
};

/// Calls work(from, to) on ranges that cover [first, end), several at once. Of their errors it throws the
/// earliest range's, so that a mesh with several faults always gets the same message.
void in_ranges(std::int32_t first, std::int32_t end,
               const std::function<void(std::int32_t, std::int32_t)>& work);

/// Throws an InputError about the mesh.
[[noreturn]] void reject(const Draft& mesh, std::string_view cause, std::string_view fix);

}  // namespace opflow
