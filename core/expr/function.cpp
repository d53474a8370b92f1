#include <opflow/core/expr/function.hpp>

namespace opflow {

std::string_view name(Function f) {
  switch (f) {
    case Function::Negate: return "-";
    case Function::Add: return "+";
    case Function::Subtract: return "-";
    case Function::Multiply: return "*";
    case Function::Divide: return "/";
    case Function::FloorDivide: return "//";
    case Function::Modulo: return "%";
    case Function::Power: return "^";
    case Function::Min: return "min";
    case Function::Max: return "max";
    case Function::Abs: return "abs";
    case Function::Sign: return "sign";
    case Function::Floor: return "floor";
    case Function::Ceil: return "ceil";
    case Function::Real: return "real";
    case Function::Imag: return "imag";
    case Function::Conj: return "conj";
    case Function::Complex: return "complex";
    case Function::Less: return "<";
    case Function::LessEqual: return "<=";
    case Function::Greater: return ">";
    case Function::GreaterEqual: return ">=";
    case Function::Equal: return "==";
    case Function::NotEqual: return "!=";
    case Function::IsFinite: return "isfinite";
    case Function::IsNan: return "isnan";
    case Function::And: return "and";
    case Function::Or: return "or";
    case Function::Not: return "not";
    case Function::Where: return "where";
    case Function::Sqrt: return "sqrt";
    case Function::Cbrt: return "cbrt";
    case Function::Exp: return "exp";
    case Function::Expm1: return "expm1";
    case Function::Log: return "log";
    case Function::Log1p: return "log1p";
    case Function::Log2: return "log2";
    case Function::Log10: return "log10";
    case Function::Sin: return "sin";
    case Function::Cos: return "cos";
    case Function::Tan: return "tan";
    case Function::Asin: return "asin";
    case Function::Acos: return "acos";
    case Function::Atan: return "atan";
    case Function::Sinh: return "sinh";
    case Function::Cosh: return "cosh";
    case Function::Tanh: return "tanh";
    case Function::Asinh: return "asinh";
    case Function::Acosh: return "acosh";
    case Function::Atanh: return "atanh";
    case Function::Erf: return "erf";
    case Function::Erfc: return "erfc";
    case Function::Atan2: return "atan2";
    case Function::Hypot: return "hypot";
  }
  return {};
}

std::vector<Function> all_functions() {
  std::vector<Function> all;
  while (!name(static_cast<Function>(all.size())).empty()) all.push_back(static_cast<Function>(all.size()));
  return all;
}

int arity(Function f) {
  using enum Function;
  if (f == Where) return 3;
  const bool arithmetic = f >= Add && f <= Max;
  const bool comparison = f >= Less && f <= NotEqual;
  return arithmetic || comparison || f == And || f == Or || f == Complex || f == Atan2 || f == Hypot ? 2 : 1;
}

}  // namespace opflow
