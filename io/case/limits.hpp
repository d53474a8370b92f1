// Bounds on a case, far above real use, that keep a wrong or runaway file from costing minutes or gigabytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opflow {

inline constexpr std::size_t kMaxCaseBytes = 1 << 20;
/// Tables are trees, and everything that walks them recurses. Each entry holds its whole key.
inline constexpr std::size_t kMaxKeyParts = 32;
inline constexpr std::size_t kMaxKeyBytes = 256;
inline constexpr std::size_t kMaxValues = 100'000;
/// Of any array or table but [let] and those below. Each member is checked with all the others in view.
inline constexpr std::size_t kMaxMembers = 1000;
/// Of [monitor] and of [parameters], which leaves a log room for its own quantities and constants.
inline constexpr std::size_t kMaxLogged = 9000;
inline constexpr std::size_t kMaxExpressionBytes = 100'000;
/// Of all fields together, which a state holds as one tensor.
inline constexpr int kMaxComponents = 4096;

/// A few lines of `let`s can stand for any amount of work, so the work itself is counted.
inline constexpr std::int64_t kMaxOperations = 250'000;
inline constexpr std::int64_t kMaxVisits = 1'000'000;

}  // namespace opflow
