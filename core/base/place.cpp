#include <opflow/core/base/place.hpp>

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace opflow {
namespace {

/// A line of opflow's own source tells its user nothing, nor does one of std::pair, which converts numbers.
bool is_library_source(std::string_view path) {
  constexpr std::string_view kThisFile = __FILE__, kRoot = kThisFile.substr(0, kThisFile.rfind("core/base/"));
  const auto is_in = [&](std::string_view layer) { return path.substr(kRoot.size()).starts_with(layer); };
  return (path.starts_with(kRoot) && std::ranges::any_of(std::array{OPFLOW_LAYERS}, is_in)) ||
         path.find("include/opflow/") != std::string_view::npos ||
         path.find("/include/c++/") != std::string_view::npos;
}

}  // namespace

Place Place::at_column(int column) const {
  Place place = *this;
  place.column_ = column;
  return place;
}

std::string to_string(const Place& place) {
  std::string text = place.text_ ? *place.text_ : "";
  if (place.file_ && !is_library_source(place.file_)) {
    const std::string_view path = place.file_;
    text = fmt::format("{}:{}", path.substr(path.rfind('/') + 1), place.line_);
  }
  if (place.column_ > 0) text += fmt::format("{}column {}", text.empty() ? "" : ", ", place.column_);
  return text;
}

}  // namespace opflow
