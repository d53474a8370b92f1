#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace opflow {

/// From the numbers that a file gives its nodes or elements, however sparse, to their positions.
class TagIndex {
 public:
  /// Refuses a tag that occurs twice in `file`. `kind` is what the tags stand for.
  TagIndex(std::span<const std::uint64_t> tags, std::string_view kind, std::string file);

  std::optional<std::int32_t> find(std::uint64_t tag) const;
  /// The positions of the nodes of elements, which have equally many each. Refuses unknown ones.
  std::vector<std::int32_t> find_nodes(std::span<const std::uint64_t> nodes,
                                       std::span<const std::uint64_t> element_tags) const;

 private:
  std::string file_;
  std::vector<std::pair<std::uint64_t, std::int32_t>> sorted_;
};

}  // namespace opflow
