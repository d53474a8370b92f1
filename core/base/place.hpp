// Where the user wrote something.
#pragma once

#include <memory>
#include <source_location>
#include <string>

namespace opflow {

/// Where an expression was written: a line of C++, or a column of a text such as a case key.
class Place {
 public:
  Place() = default;
  /// That line, unless a PlaceScope stands for it. The lines of opflow itself give an empty place.
  Place(std::source_location where);
  explicit Place(std::string text) : text_(std::make_shared<const std::string>(std::move(text))) {}

  Place at_column(int column) const;
  bool empty() const { return !file_ && column_ == 0 && (!text_ || text_->empty()); }
  /// Empty for an expression that opflow made itself.
  friend std::string to_string(const Place& place);

 private:
  std::shared_ptr<const std::string> text_;
  const char* file_ = nullptr;
  int line_ = 0;
  int column_ = 0;
};

/// While it lives, whatever this thread writes in C++ counts as written at `place`. So a formula that is
/// built for someone else points at their line or key. The innermost scope holds; an empty one lifts them
/// all.
class PlaceScope {
 public:
  explicit PlaceScope(Place place);
  PlaceScope(const PlaceScope&) = delete;
  PlaceScope& operator=(const PlaceScope&) = delete;
  ~PlaceScope();

 private:
  Place place_;
  const Place* outer_;
};

/// That of this thread's innermost PlaceScope. Empty without one.
Place current_place();

}  // namespace opflow
