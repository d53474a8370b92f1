// The pointwise functions, shared by expressions and kernels.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <opflow/core/expr/properties.hpp>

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

  LogMean,
};

namespace syntax {
/// How tightly an operator binds: from loose to tight, as in Python. Atom is for what is written as a call.
enum class Precedence : std::uint8_t { Or, And, Not, Comparison, Sum, Product, Sign, Power, Atom };
}  // namespace syntax

struct FunctionProperties {
  struct Spelling {
    /// The operator's symbol, or the function's name.
    std::string_view name;
    int arity = 1;
    syntax::Precedence precedence = syntax::Precedence::Atom;
  };
  /// The functions of a group share their rules for dtypes.
  enum Group : std::uint8_t { Arithmetic, ComplexParts, Predicate, Logical, Choice, RealFunction };
  enum Trait : std::uint8_t {
    RealOnly = 1,  ///< It refuses complex operands.
    Jumps = 2,     ///< It is continuous only piecewise, on the real line.
  };

  Spelling spelling;
  Group group = Arithmetic;
  Linearity linearity = Linearity::Nonlinear;
  Effort effort = Effort::Cheap;
  /// The change of r = f(a, b, c), as a formula that is linear in the changes da, db and dc. It is empty
  /// unless kernels compute a real number with the function.
  std::string_view change;
  unsigned traits = 0;
  /// Absent where arithmetic.cpp gives the meaning itself, dtype by dtype.
  double (*meaning)(double) = nullptr;
};

FunctionProperties properties(Function f);
std::vector<Function> all_functions();

inline std::string_view name(Function f) { return properties(f).spelling.name; }
inline int arity(Function f) { return properties(f).spelling.arity; }
inline syntax::Precedence precedence(Function f) { return properties(f).spelling.precedence; }
inline bool is_complex_function(Function f) {
  return properties(f).group == FunctionProperties::ComplexParts;
}
inline bool is_predicate(Function f) { return properties(f).group == FunctionProperties::Predicate; }
inline bool is_logical(Function f) { return properties(f).group == FunctionProperties::Logical; }
inline bool is_real_function(Function f) { return properties(f).group == FunctionProperties::RealFunction; }
inline bool is_real_only(Function f) { return properties(f).traits & FunctionProperties::RealOnly; }
inline bool takes_steps(Function f) { return properties(f).traits & FunctionProperties::Jumps; }
inline bool is_comparison(Function f) { return precedence(f) == syntax::Precedence::Comparison; }
/// One of <, <=, > and >=.
inline bool is_ordering(Function f) { return is_comparison(f) && is_real_only(f); }

}  // namespace opflow
