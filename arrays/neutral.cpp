#include <opflow/arrays/neutral.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::sweep {
namespace {

constexpr int kCandidates = 10;

/// Plain numbers, and those on either side of the neutral element.
kernel::Word candidate(std::size_t which, kernel::Word neutral, DType dtype) {
  const double e = kernel::to_double(neutral, dtype);
  const std::array<double, kCandidates> all{1, 2, -1, 0.5, 0, e, e + 1, e - 1, 2 * e, e / 2};
  return kernel::convert({.real = all[which]}, DType::Float64, dtype);
}

/// But for rounding in float32.
bool is_unchanged(const HostMonoid& monoid, const std::string& member, const HostMonoid::Value& before,
                  const HostMonoid::Value& after) {
  const double size = std::min(monoid.magnitude(member, before), monoid.magnitude(member, after));
  return monoid.agree(member, before, after, std::isfinite(size) ? 1e-5 * size : 0);
}

/// Data may be confined, as to positive numbers or to members that fit together, so one value is enough.
bool keeps_another(const HostMonoid& monoid, const std::string& member) {
  constexpr int kTrials = 500;
  const HostMonoid::Value& e = monoid.neutral();
  std::mt19937 random(1);
  for (int trial = 0; trial < kTrials; ++trial) {
    HostMonoid::Value x = e;
    for (auto& [name, words] : x)
      for (kernel::Word& word : words)
        word = candidate(trial < kCandidates ? trial : random() % kCandidates, word, monoid.dtype(name));
    if (!is_unchanged(monoid, member, x, e) && is_unchanged(monoid, member, x, monoid.combine(e, x)) &&
        is_unchanged(monoid, member, x, monoid.combine(x, e)))
      return true;
  }
  return false;
}

}  // namespace

void require_neutral(const Definition& definition, const HostMonoid& monoid) {
  const HostMonoid::Value& e = monoid.neutral();
  for (const Definition::Part& member : definition.members) {
    const bool keeps_itself = is_unchanged(monoid, member.name, e, monoid.combine(e, e));
    if (keeps_itself && keeps_another(monoid, member.name)) continue;
    throw InputError(
        definition.place,
        fmt::format(
            "{} is not a neutral element of '{}': {}", to_string(*member.neutral), member.name,
            keeps_itself ? "combine changes the values that it meets" : "combined with itself, it changes"),
        "give the value that leaves any other unchanged from either side, such as 0 for a + b or 1 for "
        "a * b; apply a starting value to the result, and guard 0 / 0 with where()");
  }
}

bool is_neutral_for_all(const HostMonoid& monoid) {
  static constexpr std::array kNumbers{0.0,   1.0,  -1.0,  0.375,    -2.5,     7.0,
                                       1e-30, 1e15, -1e15, HUGE_VAL, -HUGE_VAL};
  constexpr std::size_t kTrials = 100;
  const HostMonoid::Value& e = monoid.neutral();
  std::mt19937 random(1);
  for (std::size_t trial = 0; trial < kTrials; ++trial) {
    // A neutral element that outweighs one entry shows only if it outweighs the other too.
    const auto draw = [&] { return kNumbers[trial < kNumbers.size() ? trial : random() % kNumbers.size()]; };
    const HostMonoid::Value x = monoid.entry(draw), y = monoid.entry(draw), both = monoid.combine(x, y);
    for (const HostMonoid::Value& padded : {monoid.combine(monoid.combine(e, x), monoid.combine(e, y)),
                                            monoid.combine(monoid.combine(x, e), monoid.combine(y, e))})
      for (const auto& [member, words] : both)
        if (!is_unchanged(monoid, member, both, padded)) return false;
  }
  return true;
}

}  // namespace opflow::sweep
