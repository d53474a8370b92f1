#include <opflow/core/kernel/interval.hpp>

#include <numbers>

#include <opflow/core/types/promotion.hpp>

namespace opflow::kernel {
namespace {

constexpr Interval kWholeLine{-HUGE_VAL, HUGE_VAL};

double value_at(Function f, double a, double b = 0) {
  return to_double(compute(f, DType::Float64, {.real = a}, {.real = b}),
                   is_predicate(f) ? DType::Bool : DType::Float64);
}

Interval hull(Interval a, Interval b) { return {std::fmin(a.lower, b.lower), std::fmax(a.upper, b.upper)}; }

Interval magnitudes(Interval a) { return {a.least_magnitude(), a.largest_magnitude()}; }

/// For a function that is monotonic in each operand. A corner without a value, such as 0 × ∞, adds nothing.
Interval over_corners(Function f, Interval a, Interval b = {}) {
  Interval found{NAN, NAN};
  for (const double x : {a.lower, a.upper})
    for (const double y : {b.lower, b.upper}) {
      const double value = value_at(f, x, y);
      found = hull(found, {value, value});
    }
  return found;
}

/// The part of `a` between two limits.
Interval within_domain(Interval a, double least, double most = HUGE_VAL) {
  if (a.upper < least || a.lower > most) return {NAN, NAN};
  return {std::max(a.lower, least), std::min(a.upper, most)};
}

/// Whether `a` holds phase + k period, for a whole k.
bool meets(Interval a, double phase, double period) {
  return std::floor((a.upper - phase) / period) >= std::ceil((a.lower - phase) / period);
}

Interval of_wave(Function f, Interval a, double crest) {
  constexpr double kPi = std::numbers::pi;
  const Interval ends = over_corners(f, a);
  return {meets(a, crest + kPi, 2 * kPi) ? -1 : ends.lower, meets(a, crest, 2 * kPi) ? 1 : ends.upper};
}

Interval of_power(Interval a, Interval b) {
  const bool is_whole = b.is_point() && b.lower == std::floor(b.lower);
  if (!is_whole) return over_corners(Function::Power, within_domain(a, 0), b);
  if (std::fmod(b.lower, 2) == 0) return over_corners(Function::Power, magnitudes(a), b);
  return b.lower < 0 && a.straddles_zero() ? kWholeLine : over_corners(Function::Power, a, b);
}

Interval of_remainder(Interval a, Interval b) {
  const Interval quotient = bounds(Function::FloorDivide, a, b);
  return quotient.is_point() ? over_corners(Function::Modulo, a, b) : hull({0, 0}, b);
}

}  // namespace

Interval bounds(Function f, Interval a, Interval b, Interval c) {
  using enum Function;
  constexpr double kPi = std::numbers::pi;
  switch (f) {
    case Not: return {1 - a.upper, 1 - a.lower};
    case And: return over_corners(Min, a, b);
    case Or: return over_corners(Max, a, b);
    case Where: return !a.is_point() ? hull(b, c) : a.lower != 0 ? b : c;
    default: break;
  }
  if (a.is_point() && b.is_point()) {
    const double value = value_at(f, a.lower, b.lower);
    return {value, value};
  }
  switch (f) {
    case Divide:
    case FloorDivide: return b.least_magnitude() == 0 ? kWholeLine : over_corners(f, a, b);
    case Modulo: return of_remainder(a, b);
    case Power: return of_power(a, b);
    case Abs:
    case Cosh:
    case Hypot: return over_corners(f, magnitudes(a), magnitudes(b));
    case Equal:
    case NotEqual: return a.lower <= b.upper && b.lower <= a.upper ? Interval{0, 1} : over_corners(f, a, b);
    case LogMean:  // It has a value where the signs agree.
      return hull(over_corners(f, within_domain(a, 0), within_domain(b, 0)),
                  over_corners(f, within_domain(a, -HUGE_VAL, 0), within_domain(b, -HUGE_VAL, 0)));

    case Sqrt:
    case Log:
    case Log2:
    case Log10: return over_corners(f, within_domain(a, 0));
    case Log1p: return over_corners(f, within_domain(a, -1));
    case Acosh: return over_corners(f, within_domain(a, 1));
    case Asin:
    case Acos:
    case Atanh: return over_corners(f, within_domain(a, -1, 1));
    case Sin: return of_wave(f, a, kPi / 2);
    case Cos: return of_wave(f, a, 0);
    case Tan: return meets(a, kPi / 2, kPi) ? kWholeLine : over_corners(f, a);
    case Atan2: return a.least_magnitude() == 0 && b.lower <= 0 ? Interval{-kPi, kPi} : over_corners(f, a, b);
    default: return over_corners(f, a, b);
  }
}

Interval bounds(const Value& value, std::span<const Interval> known) {
  const auto operand = [&](std::size_t i) {
    return i < value.operands.size() ? known[value.operands[i]] : Interval{};
  };
  const Interval a = operand(0);
  if (value.kind == Kind::Constant)
    return {to_double(value.constant, value.dtype), to_double(value.constant, value.dtype)};
  if (value.is(Function::Multiply) && value.operands[0] == value.operands[1])
    return bounds(Function::Power, a, {2, 2});
  if (value.kind == Kind::Apply) return bounds(value.function, a, operand(1), operand(2));
  if (value.dtype == DType::Bool) return bounds(Function::NotEqual, a, {});
  return is_real(value.dtype) ? a : Interval{std::trunc(a.lower), std::trunc(a.upper)};
}

bool takes_steps(const Value& value) {
  return value.kind == Kind::Convert ? !is_real(value.dtype)
                                     : value.kind == Kind::Apply && takes_steps(value.function);
}

}  // namespace opflow::kernel
