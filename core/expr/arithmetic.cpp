#include <opflow/core/expr/arithmetic.hpp>

#include <cmath>
#include <limits>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::kernel {
namespace {

using Operands = std::array<const Word*, 3>;

/// Calls `action` with a value of the C++ type that stores `dtype`.
template <class Action>
auto with_type(DType dtype, Action action) {
  switch (dtype) {
    case DType::Bool: return action(bool{});
    case DType::Int8: return action(std::int8_t{});
    case DType::Int16: return action(std::int16_t{});
    case DType::Int32: return action(std::int32_t{});
    case DType::Int64: return action(std::int64_t{});
    case DType::UInt8: return action(std::uint8_t{});
    case DType::UInt16: return action(std::uint16_t{});
    case DType::UInt32: return action(std::uint32_t{});
    case DType::UInt64: return action(std::uint64_t{});
    case DType::Float32: return action(float{});
    case DType::Float64: return action(double{});
    default: unreachable();
  }
}

template <class T>
T get(Word word) {
  if constexpr (std::is_floating_point_v<T>) return static_cast<T>(word.real);
  return static_cast<T>(word.integer);
}

template <class T>
Word put(T value) {
  if constexpr (std::is_floating_point_v<T>) return {.real = static_cast<double>(value)};
  return {.integer = static_cast<std::int64_t>(value)};
}

template <class T, class F>
void each(std::span<Word> out, Operands in, F f) {
  const auto at = [&](std::size_t i) {
    if constexpr (std::is_invocable_v<F, T>)
      return f(get<T>(in[0][i]));
    else
      return f(get<T>(in[0][i]), get<T>(in[1][i]));
  };
  std::size_t i = 0;
  // The output may be an operand, so the compiler vectorises only what is read before it is written.
  if constexpr (std::is_same_v<decltype(at(0)), double>)
    for (; i + 4 <= out.size(); i += 4) {
      const double a = at(i), b = at(i + 1), c = at(i + 2), d = at(i + 3);
      out[i].real = a, out[i + 1].real = b, out[i + 2].real = c, out[i + 3].real = d;
    }
  for (; i < out.size(); ++i) out[i] = put(at(i));
}

/// The functions that mean the same for every dtype. Min and max pass NaN on.
template <class T>
void compute_ordering(Function f, std::span<Word> out, const Operands& in) {
  const auto run = [&](auto op) { each<T>(out, in, op); };
  switch (f) {
    case Function::Min: return run([](T a, T b) { return a < b || std::isnan(a) ? a : b; });
    case Function::Max: return run([](T a, T b) { return a > b || std::isnan(a) ? a : b; });
    case Function::Sign: return run([](T a) { return a > T{} ? T(1) : a < T{} ? T(-1) : a; });
    case Function::Less: return run([](T a, T b) { return a < b; });
    case Function::LessEqual: return run([](T a, T b) { return a <= b; });
    case Function::Greater: return run([](T a, T b) { return a > b; });
    case Function::GreaterEqual: return run([](T a, T b) { return a >= b; });
    case Function::Equal: return run([](T a, T b) { return a == b; });
    case Function::NotEqual: return run([](T a, T b) { return a != b; });
    case Function::IsFinite: return run([](T a) { return std::isfinite(a); });
    case Function::IsNan: return run([](T a) { return std::isnan(a); });
    default: unreachable();
  }
}

/// The remainder takes the divisor's sign.
template <class T>
T floored(T remainder, T divisor) {
  return remainder != T{} && (remainder < T{}) != (divisor < T{}) ? T(remainder + divisor) : remainder;
}

/// The quotient that goes with the floored remainder. floor(a / b) is one more where a / b rounds up to a
/// whole number, as 1 / 0.1 does.
template <std::floating_point T>
T floored_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T remainder = std::fmod(a, b);
  const T nearly_whole = (a - remainder) / b - T(floored(remainder, b) != remainder);
  const T whole = std::floor(nearly_whole);
  return nearly_whole - whole > T(0.5) ? whole + 1 : whole;
}

template <std::floating_point T>
void compute_as(Function f, std::span<Word> out, const Operands& in) {
  const auto run = [&](auto op) { each<T>(out, in, op); };
  if (const auto g = properties(f).meaning) return run([g](T a) { return static_cast<T>(g(a)); });
  switch (f) {
    case Function::Negate: return run([](T a) { return -a; });
    case Function::Add: return run([](T a, T b) { return a + b; });
    case Function::Subtract: return run([](T a, T b) { return a - b; });
    case Function::Multiply: return run([](T a, T b) { return a * b; });
    case Function::Divide: return run([](T a, T b) { return a / b; });
    case Function::FloorDivide: return run([](T a, T b) { return floored_quotient(a, b); });
    case Function::Modulo: return run([](T a, T b) { return floored(std::fmod(a, b), b); });
    case Function::Power: return run([](T a, T b) { return std::pow(a, b); });
    case Function::Abs: return run([](T a) { return std::abs(a); });
    case Function::Floor: return run([](T a) { return std::floor(a); });
    case Function::Ceil: return run([](T a) { return std::ceil(a); });
    case Function::Sqrt: return run([](T a) { return std::sqrt(a); });
    case Function::Atan2: return run([](T a, T b) { return std::atan2(a, b); });
    case Function::LogMean:
      return run([](T a, T b) {
        const T step = std::abs(a - b);
        return a == b ? a : step / std::log1p(step / std::min(a, b));
      });
    case Function::Hypot: return run([](T a, T b) { return std::hypot(a, b); });
    default: return compute_ordering<T>(f, out, in);
  }
}

/// Overflow wraps, and division by zero gives 0.
template <std::integral T>
void compute_as(Function f, std::span<Word> out, const Operands& in) {
  using Wide = std::uint64_t;
  const auto run = [&](auto op) { each<T>(out, in, op); };
  const auto negate = [](T a) { return T(Wide{0} - Wide(a)); };
  const auto minus_one = [](T b) { return std::is_signed_v<T> && b == T(-1); };
  switch (f) {
    case Function::Negate: return run(negate);
    case Function::Add: return run([](T a, T b) { return T(Wide(a) + Wide(b)); });
    case Function::Subtract: return run([](T a, T b) { return T(Wide(a) - Wide(b)); });
    case Function::Multiply: return run([](T a, T b) { return T(Wide(a) * Wide(b)); });
    case Function::FloorDivide:
      return run([&](T a, T b) {
        if (b == 0 || minus_one(b)) return b == 0 ? T{} : negate(a);
        return T(a / b - (floored(T(a % b), b) != a % b));
      });
    case Function::Modulo:
      return run([&](T a, T b) { return b == 0 || minus_one(b) ? T{} : floored(T(a % b), b); });
    case Function::Abs: return run([&](T a) { return a < T{} ? negate(a) : a; });
    default: return compute_ordering<T>(f, out, in);
  }
}

template <class To, class From>
To convert_as(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

}  // namespace

Word to_word(double number, DType dtype) { return convert({.real = number}, DType::Float64, dtype); }

double to_double(Word word, DType dtype) {
  return is_real(dtype) ? word.real : convert(word, dtype, DType::Float64).real;
}

void compute(Function f, DType dtype, std::span<Word> out, const Operands& in) {
  switch (f) {
    case Function::And: return each<bool>(out, in, [](bool a, bool b) { return a && b; });
    case Function::Or: return each<bool>(out, in, [](bool a, bool b) { return a || b; });
    case Function::Not: return each<bool>(out, in, [](bool a) { return !a; });
    case Function::Where:
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = in[0][i].integer ? in[1][i] : in[2][i];
      return;
    default:
      with_type(dtype, [&]<class T>(T) {
        compute_as<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>>(f, out, in);
      });
  }
}

Word compute(Function f, DType dtype, Word a, Word b, Word c) {
  Word result{};
  compute(f, dtype, {&result, 1}, {&a, &b, &c});
  return result;
}

Word convert(Word word, DType from, DType to) {
  return with_type(to, [&]<class To>(To) {
    if (from == DType::Float32) return put(convert_as<To>(get<float>(word)));
    if (from == DType::Float64) return put(convert_as<To>(word.real));
    if (from == DType::UInt64) return put(convert_as<To>(static_cast<std::uint64_t>(word.integer)));
    return put(convert_as<To>(word.integer));
  });
}

Word neutral(Function f, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (dtype == DType::Bool) return put(f == Function::And || f == Function::Min);
  return to_word(f == Function::Min ? kInfinity : f == Function::Max ? -kInfinity : 0, dtype);
}

Word fold(Function f, DType dtype, std::span<Word> terms) {
  if (terms.empty()) return neutral(f, dtype);
  for (std::size_t size = terms.size(); size > 1; size -= size / 2)
    compute(f, dtype, terms.first(size / 2), {terms.data(), &terms[size - size / 2]});
  return terms[0];
}

Word load(const void* array, std::size_t index, DType dtype) {
  return with_type(dtype, [&]<class T>(T) { return put(static_cast<const T*>(array)[index]); });
}

void store(void* array, std::size_t index, DType dtype, Word word) {
  with_type(dtype, [&]<class T>(T) { static_cast<T*>(array)[index] = get<T>(word); });
}

void gather(const void* array, DType dtype, Selection from, std::span<Word> words) {
  with_type(dtype, [=]<class T>(T) {
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = put(static_cast<const T*>(array)[from.index(i)]);
  });
}

void scatter(void* array, DType dtype, Selection to, std::span<const Word> words) {
  with_type(dtype, [=]<class T>(T) {
    for (std::size_t i = 0; i < words.size(); ++i) static_cast<T*>(array)[to.index(i)] = get<T>(words[i]);
  });
}

}  // namespace opflow::kernel
