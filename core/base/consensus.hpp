#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include <opflow/core/base/communicator.hpp>

namespace opflow {

/// Collective. The lowest rank whose text is not that of rank 0, if there is one. Only hashes travel.
inline std::optional<int> first_to_differ(const Communicator& ranks, const std::string& text) {
  // Two words, so that a rank that is in a call which gathers one number gets an error for the size.
  const auto all = ranks.all_gather(std::array{text.size(), std::hash<std::string>()(text)});
  const auto other = std::ranges::find_if(all, [&](const auto& theirs) { return theirs != all.front(); });
  return other == all.end() ? std::nullopt : std::optional<int>(other - all.begin());
}

}  // namespace opflow
