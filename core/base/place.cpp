#include <opflow/core/base/place.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

thread_local const Place* innermost = nullptr;

/// A line of opflow's own source tells its user nothing, nor does one of std::pair, which converts numbers.
bool is_library_source(std::string_view path) {
  constexpr std::string_view kThisFile = __FILE__, kRoot = kThisFile.substr(0, kThisFile.rfind("core/base/"));
  const auto is_in = [&](std::string_view layer) { return path.substr(kRoot.size()).starts_with(layer); };
  return (path.starts_with(kRoot) && std::ranges::any_of(std::array{OPFLOW_LAYERS}, is_in)) ||
         path.find("include/opflow/") != std::string_view::npos ||
         path.find("/include/c++/") != std::string_view::npos;
}

}  // namespace

/// A PlaceScope takes the line's place. The lines of opflow itself give an empty one.
Place::Place(std::source_location where) : Place(current_place()) {
  if (!empty() || is_library_source(where.file_name())) return;
  file_ = where.file_name();
  line_ = static_cast<int>(where.line());
}

Place Place::at_column(int column) const {
  Place place = *this;
  place.column_ = column;
  return place;
}

std::string to_string(const Place& place) {
  std::string text = place.text_ ? *place.text_ : "";
  if (place.file_) {
    const std::string_view path = place.file_;
    text = fmt::format("{}:{}", path.substr(path.rfind('/') + 1), place.line_);
  }
  if (place.column_ > 0) text += fmt::format("{}column {}", text.empty() ? "" : ", ", place.column_);
  return text;
}

PlaceScope::PlaceScope(Place place) : place_(std::move(place)), outer_(std::exchange(innermost, &place_)) {}
PlaceScope::~PlaceScope() { innermost = outer_; }

Place current_place() { return innermost ? *innermost : Place(); }

}  // namespace opflow
