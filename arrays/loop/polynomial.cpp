#include <opflow/arrays/loop/polynomial.hpp>

#include <cmath>

#include <fmt/core.h>

namespace opflow::loop {

Polynomial::Polynomial(double constant) {
  if (constant != 0) terms_[{}] = constant;
}

Polynomial::Polynomial(const Expr& e) {
  const auto operand = [&](std::size_t i) { return Polynomial(e.operand(i)); };
  if (const auto value = literal_integer(e)) {
    *this = static_cast<double>(*value);
  } else if (applies(e, Function::Add) || applies(e, Function::Subtract)) {
    *this = operand(0) + operand(1) * (applies(e, Function::Add) ? 1.0 : -1.0);
  } else if (applies(e, Function::Multiply) || applies(e, Function::Negate)) {
    *this = operand(0) * (applies(e, Function::Negate) ? Polynomial(-1.0) : operand(1));
  } else {
    const std::string text = e.op() == Op::Input ? name_of(e) : "(" + text_of(e) + ")";
    terms_[{text}] = 1;
    factors_.emplace(text, e);
  }
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  a.factors_.insert(b.factors_.begin(), b.factors_.end());
  for (const auto& [factors, coefficient] : b.terms_) {
    a.terms_[factors] += coefficient;
    if (std::abs(a.terms_[factors]) < 1e-13 * std::abs(coefficient)) a.terms_.erase(factors);
  }
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, x] : a.terms_)
    for (const auto& [right, y] : b.terms_) {
      Names factors;
      std::ranges::merge(left, right, std::back_inserter(factors));
      Polynomial term;
      term.terms_[factors] = x * y;
      product = std::move(product) + term;
    }
  for (const Polynomial* each : {&a, &b})
    product.factors_.insert(each->factors_.begin(), each->factors_.end());
  return product;
}

Polynomial Polynomial::power_sum(int power, const Polynomial& end) {
  // The differences (i + 1)^(p + 1) - i^(p + 1) add up to end^(p + 1), and expand into the lower powers.
  Polynomial rest = end;
  double binomial = 1;
  for (int lower = 0; lower < power; ++lower) rest = rest * end;
  for (int lower = 0; lower < power; ++lower) {
    rest = rest + power_sum(lower, end) * -binomial;
    binomial *= (power + 1.0 - lower) / (lower + 1);
  }
  return rest * (1 / (power + 1.0));
}

std::optional<Polynomial> Polynomial::sum(const std::string& index, const Polynomial& first,
                                          const Polynomial& last) const {
  Polynomial total;
  for (auto [factors, coefficient] : std::vector<std::pair<Names, double>>(terms_.begin(), terms_.end())) {
    const int power = static_cast<int>(std::erase(factors, index));
    Polynomial rest;
    rest.terms_[factors] = coefficient;
    for (const std::string& factor : factors)
      if (has(integers_in(rest.factors_.emplace(factor, factors_.at(factor)).first->second), index))
        return std::nullopt;
    total = total + rest * (power_sum(power, last + 1.0) + power_sum(power, first) * -1.0);
  }
  return total;
}

double Polynomial::at(const LoopParameters& values) const {
  double total = 0;
  for (const auto& [factors, coefficient] : terms_) {
    double term = coefficient;
    for (const std::string& factor : factors)
      term *= static_cast<double>(value_at(factors_.at(factor), values));
    total += term;
  }
  return std::round(total);
}

std::string Polynomial::text() const {
  std::vector<std::pair<Names, double>> terms(terms_.begin(), terms_.end());
  std::ranges::stable_sort(terms, std::greater(), [](const auto& term) { return term.first.size(); });
  std::string text;
  for (const auto& [factors, coefficient] : terms) {
    std::string term = std::abs(std::abs(coefficient) - 1) < 1e-12 && !factors.empty()
                           ? ""
                           : fmt::format("{:.12g}", std::abs(coefficient));
    for (auto factor = factors.begin(); factor != factors.end();) {
      const auto power = std::ranges::count(factors, *factor);
      term += (term.empty() ? "" : "*") + *factor + (power > 1 ? fmt::format("^{}", power) : "");
      factor += power;
    }
    text += (coefficient < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ")) + term;
  }
  return text.empty() ? "0" : text;
}

}  // namespace opflow::loop
