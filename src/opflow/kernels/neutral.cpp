#include <opflow/kernels/neutral.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow::sweep {
namespace {

class NeutralTrial {
 public:
  NeutralTrial(const InlineFunction& neutral, const InlineFunction& combine)
      : types_(neutral),
        combine_(combine),
        neutral_(neutral.evaluate({})),
        doubled_(combined(neutral_, neutral_)) {}

  bool keeps_itself(const std::string& member) const { return agree(member, doubled_, neutral_); }

  /// Data may be confined, as to positive numbers or to members that fit together, so one value is enough.
  /// Only `all` vary: the flag of a segment's start would hide what combine does.
  bool keeps_another(const std::string& member, const std::vector<std::string>& all) const {
    constexpr int kTrials = 500;
    std::mt19937 random(1);
    for (int trial = 0; trial < kTrials; ++trial) {
      Words x = neutral_;
      for (const std::string& name : all)
        for (kernel::Word& word : x.at(name))
          word = candidate(trial < kCandidates ? trial : random() % kCandidates, word, dtype(name));
      if (!agree(member, x, neutral_) && agree(member, combined(neutral_, x), x) &&
          agree(member, combined(x, neutral_), x))
        return true;
    }
    return false;
  }

 private:
  using Words = InlineFunction::Words;
  static constexpr int kCandidates = 10;

  /// Plain numbers, and those on either side of the neutral element.
  static kernel::Word candidate(std::size_t which, kernel::Word neutral, DType dtype) {
    const double e = kernel::to_double(neutral, dtype);
    const std::array<double, kCandidates> all{1, 2, -1, 0.5, 0, e, e + 1, e - 1, 2 * e, e / 2};
    return kernel::convert({.real = all[which]}, DType::Float64, dtype);
  }

  DType dtype(const std::string& member) const { return real_part(*types_.type(member).dtype); }

  Words combined(const Words& a, const Words& b) const {
    Words both;
    for (const auto& [name, words] : a) both.insert({{"a." + name, words}, {"b." + name, b.at(name)}});
    return combine_.evaluate(both);
  }

  bool agree(const std::string& member, const Words& a, const Words& b) const {
    return std::ranges::equal(a.at(member), b.at(member), [&](kernel::Word x, kernel::Word y) {
      if (!is_real(dtype(member))) return x.integer == y.integer;
      if (std::isnan(x.real) || std::isnan(y.real)) return std::isnan(x.real) && std::isnan(y.real);
      return x.real == y.real ||
             std::abs(x.real - y.real) < 1e-4 * std::min(std::abs(x.real), std::abs(y.real));
    });
  }

  const InlineFunction& types_;
  const InlineFunction& combine_;
  Words neutral_;
  Words doubled_;
};

}  // namespace

void require_neutral(const Definition& definition, const InlineFunction& neutral,
                     const InlineFunction& combine) {
  const NeutralTrial trial(neutral, combine);
  for (const Definition::Part& member : definition.members) {
    const bool keeps_itself = trial.keeps_itself(member.name);
    if (keeps_itself && trial.keeps_another(member.name, definition.member_names())) continue;
    throw InputError(definition.complaint(
        fmt::format(
            "{} is not a neutral element of '{}': {}", to_string(*member.neutral), member.name,
            keeps_itself ? "combine changes the values that it meets" : "combined with itself, it changes"),
        "give the value that leaves any other unchanged from either side, such as 0 for a + b or 1 for "
        "a * b; apply a starting value to the result, and guard 0 / 0 with where()"));
  }
}

}  // namespace opflow::sweep
