// The exceptions that opflow throws. A message reads "place: cause", then "  hint: fix" on a new line.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <opflow/core/base/place.hpp>

OPFLOW_BEGIN_API

/// The base of opflow's exceptions.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view cause) : Error(std::string_view(), cause) {}
  Error(std::string_view place, std::string_view cause, std::string_view hint = {});
  Error(const Place& place, std::string_view cause, std::string_view hint = {})
      : Error(to_string(place), cause, hint) {}
  /// Puts `outer` before the inner error's place. It may be a key, a step or a rank.
  Error(std::string_view outer, const Error& inner);

  /// The file and line, case key or function at fault. It may be empty.
  const std::string& place() const { return parts_->place; }
  const std::string& cause() const { return parts_->cause; }
  /// What to do about it. It may be empty.
  const std::string& hint() const { return parts_->hint; }

 private:
  struct Parts {
    std::string place, cause, hint;
  };
  std::shared_ptr<const Parts> parts_;  // Shared, so that copying an error cannot throw.
};

/// A file, expression or argument is wrong.
class InputError : public Error {
 public:
  using Error::Error;
};

/// An expression's dtypes, domains or shapes do not fit together.
class TypeError : public InputError {
 public:
  using InputError::InputError;
};

/// Valid input failed, as with a NaN, a solve that does not converge, or a full disk or device.
class RunError : public Error {
 public:
  using Error::Error;
};

/// A fault in opflow itself.
class InternalError : public Error {
 public:
  using Error::Error;
};

/// Writes to standard error and to any run log. It uses the spdlog logger "opflow", and a program that links
/// spdlog may register its own under that name before the first use.
void log_warning(std::string_view message);

OPFLOW_END_API
