#pragma once

#include <functional>
#include <string>
#include <vector>

namespace opflow {

/// What `name` gives for each of `items`.
template <class Items, class Name>
std::vector<std::string> names_of(const Items& items, Name name) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  return names;
}

/// The keys of a map, or of a list of pairs.
template <class Items>
std::vector<std::string> names_of(const Items& items) {
  return names_of(items, [](const auto& item) { return item.first; });
}

}  // namespace opflow
