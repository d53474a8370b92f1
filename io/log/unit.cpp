#include <opflow/io/log/unit.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/embedding.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/lexer.hpp>
#include <opflow/core/expr/op.hpp>

namespace opflow {
namespace {

using Powers = std::map<std::string, double>;

/// Multiplies `powers` by e ^ exponent. False if e is no product of powers.
bool collect(const Expr& e, double exponent, Powers& powers) {
  if (!std::isfinite(exponent)) return false;
  const auto part = [&](int i, double factor) { return collect(e.operand(i), exponent * factor, powers); };
  if (applies(e, Function::Multiply)) return part(0, 1) && part(1, 1);
  if (applies(e, Function::Divide)) return part(0, 1) && part(1, -1);
  if (applies(e, Function::Power)) return part(0, constant_value(e.operand(1)).value_or(NAN));
  if (e.op() != Op::Input) return constant_value(e) == 1;
  powers[e.attribute().name()] += exponent;
  return true;
}

std::optional<Powers> read_product(const std::string& text) {
  // Together these keep the recursion short: '$' starts a definition, which can be used many times.
  constexpr std::size_t kLongest = 200;
  if (text.size() > kLongest || text.find('$') != std::string::npos) return std::nullopt;
  try {
    if (Powers powers; collect(syntax::parse_foreign(text), 1, powers)) return powers;
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void drop_cancelled(Powers& powers) {
  std::erase_if(powers, [](const auto& factor) { return std::abs(factor.second) < 1e-12; });
}

}  // namespace

Unit::Unit(const std::string& text) : powers_(read_product(text).value_or(Powers{{text, 1}})) {
  drop_cancelled(powers_);
}

Unit operator*(Unit a, const Unit& b) {
  for (const auto& [name, power] : b.powers_) a.powers_[name] += power;
  drop_cancelled(a.powers_);
  return a;
}

Unit pow(Unit base, double exponent) {
  for (auto& [name, power] : base.powers_) power *= exponent;
  drop_cancelled(base.powers_);
  return base;
}

std::string to_string(const Unit& unit) {
  std::string above, below;
  for (const auto& [name, power] : unit.powers_) {
    const bool is_alone = unit.powers_.size() == 1 && power == 1;
    std::string factor = is_alone || syntax::is_name(name) ? name : "(" + name + ")";
    if (std::abs(power) != 1) factor += fmt::format("**{:g}", std::abs(power));
    if (power < 0)
      below += "/" + factor;
    else
      above += above.empty() ? factor : "*" + factor;
  }
  return (above.empty() ? "1" : above) + below;
}

bool Unit::is_arithmetic() const {
  return std::ranges::all_of(powers_, [](const auto& factor) {
    const std::string& name = factor.first;
    return syntax::is_name(name) && name != "if" && name != "else" &&
           std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; });
  });
}

}  // namespace opflow
