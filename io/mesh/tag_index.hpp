#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <opflow/core/mesh/description.hpp>

namespace opflow {

/// From the numbers that a file gives its nodes or elements, however sparse, to their positions.
class TagIndex {
 public:
  /// Refuses, in the name of `mesh`, a tag that occurs twice. `kind` is what the tags stand for.
  TagIndex(std::span<const std::uint64_t> tags, std::string_view kind, const MeshDescription& mesh);

  std::optional<std::int32_t> find(std::uint64_t tag) const;

 private:
  std::vector<std::pair<std::uint64_t, std::int32_t>> sorted_;
};

/// The positions of the nodes of elements, which have equally many each. Refuses unknown ones.
std::vector<std::int32_t> find_nodes(const TagIndex& index, std::span<const std::uint64_t> nodes,
                                     std::span<const std::uint64_t> element_tags,
                                     const MeshDescription& mesh);

}  // namespace opflow
