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
  Place(std::source_location where) : file_(where.file_name()), line_(static_cast<int>(where.line())) {}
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

}  // namespace opflow
