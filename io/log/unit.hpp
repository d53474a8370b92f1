// Units of quantities, and of expressions over them.
#pragma once

#include <map>
#include <string>

namespace opflow {

/// A product of named units, each to a power. Names are not converted: "ms" and "s" are unrelated.
class Unit {
 public:
  /// Dimensionless.
  Unit() = default;
  /// Text that is no product of powers, such as "%", counts as one name.
  explicit Unit(const std::string& text);

  friend Unit operator*(Unit a, const Unit& b);
  friend Unit pow(Unit base, double exponent);
  bool operator==(const Unit&) const = default;

  /// Such as "1", "1/s" or "kg*m**2/s**2".
  friend std::string to_string(const Unit& unit);
  /// Whether logpyle can parse that text.
  bool is_arithmetic() const;

 private:
  std::map<std::string, double> powers_;
};

}  // namespace opflow
