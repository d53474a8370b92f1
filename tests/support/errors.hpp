#pragma once

#include <array>
#include <functional>

#include <opflow/core/base/error.hpp>

namespace opflow::test {

/// The place, the cause and the hint.
using Parts = std::array<std::string, 3>;

/// Of the `Kind` of error that `action` throws. All are empty if it throws nothing.
template <class Kind = InputError>
Parts parts_of_error(const std::function<void()>& action) try {
  action();
  return {};
} catch (const Kind& error) {
  return {error.place(), error.cause(), error.hint()};
}

}  // namespace opflow::test
