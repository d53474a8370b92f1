// The exceptions that opflow throws. A message reads "place: cause", then "  hint: fix" on a new line.
#pragma once

#include <stdexcept>

namespace opflow {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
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
