// Where the user wrote something.
#pragma once

#include <memory>
#include <source_location>
#include <string>

#include <opflow/core/base/export.hpp>

OPFLOW_BEGIN_API

/// Where something was written, for messages: a line of C++, or a text such as a case's key.
class Place {
 public:
  Place() = default;
  Place(std::source_location where);
  explicit Place(std::string text) : text_(std::make_shared<const std::string>(std::move(text))) {}

  bool empty() const { return !file_ && column_ == 0 && (!text_ || text_->empty()); }
  OPFLOW_INTERNAL Place at_column(int column) const;

 private:
  friend std::string to_string(const Place& place);

  std::shared_ptr<const std::string> text_;
  const char* file_ = nullptr;
  int line_ = 0;
  int column_ = 0;
};

/// Empty for an expression that opflow made itself.
std::string to_string(const Place& place);

OPFLOW_END_API
