// The exceptions that opflow throws. A message reads "place: cause", then "  hint: fix" on a new line.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <opflow/core/base/place.hpp>

namespace opflow {

class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view cause) : Error(std::string_view(), cause) {}
  Error(std::string_view place, std::string_view cause, std::string_view hint = {});
  Error(const Place& place, std::string_view cause, std::string_view hint = {})
      : Error(to_string(place), cause, hint) {}
  /// The cause and the hint of `inner`. Its place follows `outer`, which may be a key, a step or a rank.
  Error(std::string_view outer, const Error& inner);

  /// The file and line, the key of a case or the function that is at fault. It may be empty.
  const std::string& place() const { return parts_->place; }
  /// What is wrong.
  const std::string& cause() const { return parts_->cause; }
  /// What to do about it. It may be empty.
  const std::string& hint() const { return parts_->hint; }

 private:
  struct Parts {
    std::string place, cause, hint;
  };
  std::shared_ptr<const Parts> parts_;  // Shared, so that copying an error cannot throw.
};

/// Something the user gave is wrong: a file, an expression, an argument.
class InputError : public Error {
 public:
  using Error::Error;
};

/// An expression whose dtypes, domains or shapes do not fit together.
class TypeError : public InputError {
 public:
  using InputError::InputError;
};

/// Valid input whose run failed: a NaN, a full disk, a device out of memory.
class RunError : public Error {
 public:
  using Error::Error;
};

/// A broken invariant of opflow itself.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace opflow
