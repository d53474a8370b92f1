// What all fuzz targets promise: any input is either accepted, or refused with an InputError.
#pragma once

#include <cstdint>
#include <string_view>

#include <opflow/core/base/error.hpp>

/// libFuzzer's entry point, which each target defines.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace opflow::fuzz {

inline std::string_view text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Whether `action` ran to its end. Any exception but an InputError escapes, and is a finding.
template <class Action>
bool accepts(Action action) {
  try {
    action();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace opflow::fuzz
