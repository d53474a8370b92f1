// G depends on the squared distance s alone. With b(n) = (-s)^n / n! times its n-th derivative in s, and with
// a target z and a source w as complex numbers, Graf's addition theorem reads
//
//   G(|z - w|^2) = sum over all integers n of Re (z / w)^|n| b(|n|) c(|n|),
//
// where b is taken at w, and c(n) = n! (2 / k|z|)^n J_n(k|z|). Laplace's kernel is the case k = 0. Unlike the
// Hankel and Bessel functions themselves, b and c are of ordinary size whatever k and n are.
#include <opflow/potentials/formulas.hpp>

#include <numbers>

#include <opflow/potentials/operators.hpp>
#include <opflow/potentials/qbx.hpp>

namespace opflow::potentials {
namespace {

Expr quarter_k_squared(const Kernel& kernel) {
  const Expr k = kernel.wave_number.value_or(0);
  return k * k / 4;
}

/// b(0) to b(last). The differential equation gives each from the two before it.
std::vector<Expr> singular_factors(const Kernel& kernel, const Expr& s, int last) {
  constexpr double kOneOver4Pi = std::numbers::inv_pi / 4;
  std::vector<Expr> b{-kOneOver4Pi * log(s), kOneOver4Pi};
  if (kernel.wave_number) {
    const Expr x = *kernel.wave_number * sqrt(s);
    b = {complex(0, 0.25) * hankel0(x), complex(0, x / 8) * hankel1(x)};
  }
  const Expr a = quarter_k_squared(kernel) * s;
  for (int n = 2; n <= last; ++n) b.push_back((n - 1.0) / n * b[n - 1] - 1.0 / (n * (n - 1)) * a * b[n - 2]);
  return b;
}

/// c(0) to c(last), by the recurrence of J, downward from two power series in a = (k|z| / 2)^2.
std::vector<Expr> regular_factors(const Expr& a, int last) {
  constexpr int kTerms = 6;  // Enough, since a < 1 and the order is high.
  std::vector<Expr> c(last + 1, 1.0);
  for (int n = last - 1; n <= last; ++n)
    for (int m = kTerms; m > 0; --m) c[n] = 1 - 1.0 / (m * (n + m)) * a * c[n];
  for (int n = last - 1; n > 0; --n) c[n - 1] = c[n] - 1.0 / (n * (n + 1)) * a * c[n + 1];
  return c;
}

}  // namespace

std::string to_string(const PotentialKind& kind) {
  return std::string(kind.is_gradient ? "grad_" : "") + (kind.layer == Layer::Single ? "S" : "D");
}

Expr point_source(const Kernel& kernel, const PotentialKind& kind, const Expr& offset, const Expr& normal,
                  const Expr& core) {
  const Expr squared = dot(offset, offset), s = where(squared < core * core, core * core, squared);
  const std::vector<Expr> b = singular_factors(kernel, s, 2);
  const Expr inverse = 1 / s, along = dot(normal, offset) * inverse;
  if (kind.layer == Layer::Single) return kind.is_gradient ? -2 * b[1] * (offset * inverse) : b[0];
  return kind.is_gradient ? (2 * b[1] * normal - 8 * b[2] * (along * offset)) * inverse : 2 * b[1] * along;
}

Expr local_expansion(const Kernel& kernel, const PotentialKind& kind, const Expr& target, const Expr& source,
                     const Expr& normal) {
  const Expr s = dot(source, source), kappa = quarter_k_squared(kernel);
  const std::vector<Expr> b = singular_factors(kernel, s, kExpansionOrder + 1);
  const std::vector<Expr> c = regular_factors(kappa * dot(target, target), kExpansionOrder + 1);
  const Expr inverse = complex(source[0], -source[1]) * (1 / s),
             ratio = complex(target[0], target[1]) * inverse;
  const Expr turn = complex(normal[0], normal[1]) * inverse;

  Expr total = 0, power = 1, lower_power = 0;
  for (int n = 0; n <= kExpansionOrder; ++n) {
    // Re(u) b(n), or for a double layer its derivative along the normal, where u is a multiple of w^-n.
    const auto with_source = [&](const Expr& u) {
      if (kind.layer == Layer::Single) return real(u) * b[n];
      return real(u) * (real(turn) * (n * b[n] - 2 * (n + 1) * b[n + 1])) + imag(u) * (n * imag(turn) * b[n]);
    };
    const int copies = n == 0 ? 1 : 2;
    if (kind.is_gradient) {
      const Expr slope = n * lower_power * inverse;
      total = total + copies * c[n] * stack({with_source(slope), with_source(complex(0, 1) * slope)}) -
              2.0 * copies / (n + 1) * kappa * c[n + 1] * with_source(power) * target;
    } else {
      total = total + copies * c[n] * with_source(power);
    }
    lower_power = power;
    power = power * ratio;
  }
  return total;
}

}  // namespace opflow::potentials
