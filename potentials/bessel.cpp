// The Hankel functions as pointwise expressions, which therefore run on every device.
#include <limits>
#include <numbers>

#include <opflow/potentials/bessel_tables.hpp>
#include <opflow/potentials/operators.hpp>

namespace opflow::potentials {
namespace {

using bessel::kSplit;
using Coefficients = std::span<const double>;

constexpr double kTwoOverPi = 2 * std::numbers::inv_pi;

/// The tables' variable runs from -1 to 1 as `ratio` does from 0 to 1.
Expr fitted(Coefficients coefficients, const Expr& ratio) {
  const Expr s = 2 * (ratio * ratio) - 1;
  Expr value = coefficients[0];
  for (const double coefficient : coefficients.subspan(1)) value = value * s + coefficient;
  return value;
}

/// exp(i (x - pi / 4)), with one reduction of the argument for both parts.
Expr phase_factor(const Expr& x) {
  // Pi in two parts. The first has 24 bits, so that its multiples are exact.
  constexpr double kPiHigh = 0x1.921fb4p+1, kPiLow = 0x1.4442d18469899p-23;
  const Expr half_turns = floor(std::numbers::inv_pi * x + 0.25);
  const Expr angle = (x - (half_turns + 0.25) * kPiHigh) - (half_turns + 0.25) * kPiLow;
  const Expr ratio = kTwoOverPi * angle;
  // Beyond 1e15 the rounding of x leaves nothing of its phase.
  const Expr sign = where(x < 1e15, 1 - 2 * (half_turns - 2 * floor(half_turns / 2)),
                          std::numeric_limits<double>::quiet_NaN());
  return sign * complex(fitted(bessel::kCosine, ratio), angle * fitted(bessel::kSinc, ratio));
}

/// sqrt(2 / (pi x)) (P + i Q) exp(i (x - pi / 4))
Expr outgoing_wave(Coefficients p, Coefficients q, const Expr& x) {
  const Expr inverse = 1 / x, ratio = kSplit * inverse;
  return sqrt(kTwoOverPi * inverse) * phase_factor(x) * complex(fitted(p, ratio), fitted(q, ratio) * inverse);
}

}  // namespace

Expr hankel0(const Arg& x) {
  const Expr ratio = x / kSplit, j = fitted(bessel::kJ0, ratio);
  const Expr y = fitted(bessel::kY0, ratio) + kTwoOverPi * log(ratio) * j;
  return where(x < kSplit, complex(j, y), outgoing_wave(bessel::kP0, bessel::kQ0, x.expr));
}

Expr hankel1(const Arg& x) {
  const Expr ratio = x / kSplit, j = x * fitted(bessel::kJ1, ratio);
  const Expr y = x * fitted(bessel::kY1, ratio) + kTwoOverPi * (log(ratio) * j - 1 / x);
  const Expr wave = outgoing_wave(bessel::kP1, bessel::kQ1, x.expr);
  return where(x < kSplit, complex(j, y), complex(imag(wave), -real(wave)));
}

}  // namespace opflow::potentials
