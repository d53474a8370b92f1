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
  /// Refuses a node that the file does not define, and names the element that uses it.
  std::int32_t find_node(std::uint64_t node, std::uint64_t element) const;

 private:
  std::string file_;
  std::vector<std::pair<std::uint64_t, std::int32_t>> sorted_;
};

}  // namespace opflow
