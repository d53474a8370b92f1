// The pointwise functions, shared by expressions and kernels.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace opflow {

enum class Function : std::uint8_t {
  Negate,
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Modulo,
  Power,
  Min,
  Max,
  Abs,
  Sign,
  Floor,
  Ceil,

  // These are gone before kernels are made.
  Real,
  Imag,
  Conj,
  Complex,

  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Equal,
  NotEqual,
  IsFinite,
  IsNan,

  And,
  Or,
  Not,
  Where,

  // Real functions, named as in C.
  Sqrt,
  Cbrt,
  Exp,
  Expm1,
  Log,
  Log1p,
  Log2,
  Log10,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Erf,
  Erfc,
  Atan2,
  Hypot,
};

/// The operator's symbol, or the function's name.
std::string_view name(Function f);
int arity(Function f);
std::vector<Function> all_functions();

constexpr bool is_complex_function(Function f) { return f >= Function::Real && f <= Function::Complex; }
constexpr bool is_predicate(Function f) { return f >= Function::Less && f <= Function::IsNan; }
constexpr bool is_logical(Function f) { return f >= Function::And && f <= Function::Not; }
constexpr bool is_real_function(Function f) { return f >= Function::Sqrt; }

}  // namespace opflow
