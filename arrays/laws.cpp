#include <opflow/arrays/laws.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow::sweep {
namespace {

/// Values come from the maps and from combine alone, since members need to fit together: a count is positive.
class GroupingTrial {
 public:
  explicit GroupingTrial(const HostMonoid& monoid) : monoid_(monoid) {}

  /// A member for which (a b) c is not a (b c), with arguments from `low` to `high`.
  std::optional<std::string> failure(double low, double high) {
    constexpr int kTrials = 64;
    // Few digits keep sums exact, and the ends make ties.
    const auto draw = [&] {
      return std::clamp(low + (high - low) * (static_cast<double>(random_() % 1536) - 256) / 1024, low, high);
    };
    // Runs grow out of the latest ones, so they reach the sizes of long sums.
    std::vector<Value> runs;
    const auto pick = [&] {
      const std::size_t back = random_() % 8;
      return back < std::min<std::size_t>(runs.size(), 4) ? runs.rbegin()[back] : monoid_.entry(draw);
    };
    for (int trial = 0; trial < kTrials; ++trial) {
      const Triple values{pick(), pick(), pick()};
      const Outcome outcome = outcome_of(values, 0);
      if (outcome.size > kLargest) continue;
      const std::optional<std::string> member = difference(outcome, outcome.left, outcome.right);
      if (!member) runs.push_back(outcome.left);
      if (member && is_well_conditioned(values, outcome)) return member;
    }
    return std::nullopt;
  }

 private:
  using Value = HostMonoid::Value;
  using Triple = std::array<Value, 3>;

  /// A product of three such numbers is still finite.
  static constexpr double kLargest = 1e100;

  struct Outcome {
    Value left, right;
    /// Of all values on the way, by member and over all.
    std::map<std::string, double> sizes = {};
    double size = 0;
  };

  /// Each real operand is off by up to `jitter` of itself.
  Outcome outcome_of(const Triple& values, double jitter) {
    const auto combine = [&](Value a, Value b) {
      for (Value* value : {&a, &b})
        for (auto& [member, words] : *value)
          for (kernel::Word& word : words)
            if (jitter > 0 && is_real(monoid_.dtype(member)))
              word.real *= 1 + jitter * (static_cast<double>(random_() % 2001) / 1000 - 1);
      return monoid_.combine(a, b);
    };
    const auto& [a, b, c] = values;
    const Value ab = combine(a, b), bc = combine(b, c);
    Outcome outcome{combine(ab, c), combine(a, bc)};
    for (const auto& [member, words] : a) {
      double& size = outcome.sizes[member];
      for (const Value* value :
           std::array<const Value*, 7>{&a, &b, &c, &ab, &bc, &outcome.left, &outcome.right})
        size = std::max(size, monoid_.magnitude(member, *value));
      outcome.size = std::max(outcome.size, size);
    }
    return outcome;
  }

  /// One member may hold the rounding error of another, as in a compensated sum.
  std::optional<std::string> difference(const Outcome& scale, const Value& a, const Value& b) const {
    for (const auto& [member, size] : scale.sizes)
      if (!monoid_.agree(member, a, b, 1e-9 * size + 1e-14 * scale.size)) return member;
    return std::nullopt;
  }

  /// If not, rounding may be all that parts the two results.
  bool is_well_conditioned(const Triple& values, const Outcome& outcome) {
    for (int repeat = 0; repeat < 8; ++repeat)
      if (const Outcome near = outcome_of(values, 1e-12);
          difference(outcome, outcome.left, near.left) || difference(outcome, outcome.right, near.right))
        return false;
    return true;
  }

  const HostMonoid& monoid_;
  std::mt19937 random_{1};
};

/// As a sum by keys does, which is associative if equal keys stand together.
bool matches_values(const Definition::Part& member) {
  return std::ranges::any_of(postorder({&member.combine, 1}), [](const Expr& e) {
    return (applies(e, Function::Equal) || applies(e, Function::NotEqual)) &&
           std::ranges::none_of(e.operands(), [](const Expr& a) { return input_names({&a, 1}).empty(); });
  });
}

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

bool is_associative_for_all(const Definition& definition, const HostMonoid& monoid) {
  GroupingTrial trial(monoid);
  const std::optional<std::string> member = trial.failure(0, 1);
  if (member && std::ranges::none_of(definition.members, matches_values))
    throw InputError(
        definition.place,
        fmt::format(
            "the combine of '{}' is not associative: its result depends on how the entries are grouped",
            *member),
        "a and b both stand for runs of entries, so do what concerns one entry in the map, as in \"x * x\" "
        "with "
        "\"a + b\"; for any other recurrence, write a LoopKernel");
  return !member && std::ranges::none_of(std::array{2.0, 0x1p6, 0x1p14, 0x1p30}, [&](double high) {
    return trial.failure(-0.875 * high, high).has_value();
  });
}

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
