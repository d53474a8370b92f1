// What the passes share that fit a finished procedure to a device.
#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::opencl {

/// Padded so that what follows is aligned for any vector.
constexpr std::size_t aligned(std::size_t bytes) {
  constexpr std::size_t kWidestVector = 16 * sizeof(double);
  return (bytes + kWidestVector - 1) / kWidestVector * kWidestVector;
}

/// The name must not end in a digit, as all of a Builder's do.
inline code::Term name_term(std::string name, const code::Type& type) {
  return code::Term({.kind = code::Term::Kind::Name, .type = type, .name = std::move(name)});
}

/// The same address, as a pointer of another type.
inline code::Term reinterpret(const code::Term& pointer, const code::Type& type) {
  return code::Term({code::Term::Kind::Convert, type, {pointer}});
}

}  // namespace opflow::opencl
