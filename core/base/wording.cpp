#include <opflow/core/base/wording.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <numeric>

#include <fmt/ranges.h>

namespace opflow {
namespace {

/// Edits that turn one word into the other, ignoring case. Swapping two neighbours counts as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i])) == std::tolower(static_cast<unsigned char>(b[j]));
  };
  std::vector<std::size_t> older(b.size() + 1), old(older), row(older);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 0; i < a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, old[j + 1] + 1, old[j] + (same(i, j) ? 0 : 1)});
      if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j))
        row[j + 1] = std::min(row[j + 1], older[j - 1] + 1);
    }
  }
  return row.back();
}

/// The name that was likely meant: one within an edit for every three characters, or else the shortest that
/// `name` abbreviates. So a single letter stands only for itself in the other case.
const std::string* likely_meant(std::string_view name, const std::vector<std::string>& known) {
  const std::size_t characters = std::ranges::count_if(name, [](char c) { return (c & 0xC0) != 0x80; });
  const std::string& nearest = *std::ranges::min_element(
      known, {}, [&](const std::string& other) { return edit_distance(name, other); });
  if (edit_distance(name, nearest) <= (characters + 1) / 3) return &nearest;

  const std::string& longer = *std::ranges::min_element(
      known, {}, [&](const std::string& other) { return other.starts_with(name) ? other.size() : SIZE_MAX; });
  return characters >= 3 && longer.starts_with(name) ? &longer : nullptr;
}

}  // namespace

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t kLongestList = 24;
  if (known.empty()) return "there are none to choose from";
  const std::string* meant = likely_meant(name, known);
  if (known.size() <= kLongestList) {
    const std::string list = "the choices are " + quoted_list(known);
    return meant ? fmt::format("did you mean '{}'? ({})", *meant, list) : list;
  }
  if (meant) return fmt::format("did you mean '{}'?", *meant);

  const auto rank = [&](const std::string& other) { return std::pair(edit_distance(name, other), other); };
  std::vector<std::string> closest(kLongestList / 2);
  std::ranges::partial_sort_copy(known, closest, {}, rank, rank);
  return fmt::format("the closest of the {} choices are {}", known.size(), quoted_list(closest));
}

std::string quoted_list(const std::vector<std::string>& names) {
  return names.empty() ? "" : fmt::format("'{}'", fmt::join(names, "', '"));
}

std::string size_text(double bytes) {
  constexpr std::array kUnits{"bytes", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

}  // namespace opflow
