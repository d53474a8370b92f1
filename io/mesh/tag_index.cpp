#include <opflow/io/mesh/tag_index.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/error.hpp>

namespace opflow {

TagIndex::TagIndex(std::span<const std::uint64_t> tags, std::string_view kind, std::string file)
    : file_(std::move(file)) {
  if (tags.size() > INT32_MAX)
    throw InputError(file_, fmt::format("{} {}s are too many", tags.size(), kind), "make a coarser mesh");
  sorted_.reserve(tags.size());
  for (const std::uint64_t tag : tags) sorted_.emplace_back(tag, sorted_.size());
  std::ranges::sort(sorted_);
  for (std::size_t i = 1; i < sorted_.size(); ++i)
    if (sorted_[i].first == sorted_[i - 1].first)
      throw InputError(file_, fmt::format("{} {} is defined twice", kind, sorted_[i].first),
                       "give each a number of its own");
}

std::optional<std::int32_t> TagIndex::find(std::uint64_t tag) const {
  if (sorted_.empty()) return std::nullopt;
  // Tags nearly always come without gaps, and then there is no need to search.
  const std::uint64_t guess = tag - sorted_.front().first;
  if (guess < sorted_.size() && sorted_[guess].first == tag) return sorted_[guess].second;
  const auto found = std::ranges::lower_bound(sorted_, std::pair(tag, 0));
  if (found == sorted_.end() || found->first != tag) return std::nullopt;
  return found->second;
}

std::int32_t TagIndex::find_node(std::uint64_t node, std::uint64_t element) const {
  if (const auto position = find(node)) return *position;
  throw InputError(file_,
                   fmt::format("element {} uses node {}, which the file does not define", element, node),
                   "the file is damaged: save the mesh again");
}

}  // namespace opflow
