#include <opflow/core/base/place.hpp>

#include <fmt/core.h>

namespace opflow {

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
