#pragma once

#include <opflow/arrays/loop/index_expr.hpp>

namespace opflow::loop {

/// In integers, and in quotients of them such as (n + 3) // 4.
class Polynomial {
 public:
  Polynomial(double constant = 0);
  explicit Polynomial(const Expr& quasi_affine);

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);

  /// Over first <= index <= last. None if the index is within a quotient.
  std::optional<Polynomial> sum(const std::string& index, const Polynomial& first,
                                const Polynomial& last) const;
  double at(const LoopParameters& values) const;
  std::string text() const;

 private:
  /// The sum of i^power over 0 <= i < end.
  static Polynomial power_sum(int power, const Polynomial& end);

  /// The text of each factor, sorted and with repeats, and the coefficient.
  std::map<Names, double> terms_;
  std::map<std::string, Expr> factors_;
};

}  // namespace opflow::loop
