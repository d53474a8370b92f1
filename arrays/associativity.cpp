#include <opflow/arrays/associativity.hpp>

#include <algorithm>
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

}  // namespace opflow::sweep
