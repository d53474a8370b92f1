// Maps x -> m x + c on integers modulo 2^32. Their composition is exact, associative and far from commuting.
#pragma once

#include <opflow/arrays/reduction.hpp>

#include "setups.hpp"

namespace opflow::test {

/// The left one is applied first.
inline std::vector<Accumulation::Member> affine_members() {
  return {{"m", "m", "a.m * b.m", 1}, {"c", "c", "a.c * b.m + b.c", 0}};
}

struct AffineMaps {
  /// The factors are odd, so that no product forgets what came before.
  explicit AffineMaps(std::size_t count) : m(count), c(count) {
    std::mt19937 random(count);
    for (std::size_t i = 0; i < count; ++i) {
      m[i] = random() | 1;
      c[i] = random();
    }
  }

  Operands on(const Device& device) const { return {{"m", Array(m, device)}, {"c", Array(c, device)}}; }

  /// The image of 0 before each map, and at the end.
  std::vector<std::uint32_t> orbit() const {
    std::vector<std::uint32_t> points{0};
    for (std::size_t i = 0; i < m.size(); ++i) points.push_back(m[i] * points.back() + c[i]);
    return points;
  }

  std::vector<std::uint32_t> m, c;
};

}  // namespace opflow::test
