#pragma once

#include <functional>
#include <type_traits>
#include <vector>

namespace opflow {

/// What `f` gives for each of `items`, in order.
template <class Items, class F>
auto mapped(const Items& items, F f) {
  std::vector<std::decay_t<decltype(std::invoke(f, *std::begin(items)))>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(f, item));
  return results;
}

}  // namespace opflow
