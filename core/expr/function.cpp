#include <opflow/core/expr/function.hpp>

#include <cmath>

namespace opflow {

FunctionProperties properties(Function f) {
  using enum Function;
  using enum FunctionProperties::Group;
  using enum FunctionProperties::Trait;
  using enum Linearity;
  using enum Effort;
  using P = syntax::Precedence;
  const auto predicate = [](FunctionProperties::Spelling spelling, unsigned traits = 0) {
    return FunctionProperties{spelling, Predicate, Nonlinear, Cheap, {}, traits | Jumps};
  };
  const auto from_c = [](std::string_view name, double (*meaning)(double), std::string_view change,
                         unsigned traits = 0) {
    return FunctionProperties{{name}, RealFunction, Nonlinear, Slow, change, traits, meaning};
  };
  switch (f) {
    case Negate: return {{"-", 1, P::Sign}, Arithmetic, Joint, Cheap, "-da"};
    case Add: return {{"+", 2, P::Sum}, Arithmetic, Joint, Cheap, "da + db"};
    case Subtract: return {{"-", 2, P::Sum}, Arithmetic, Joint, Cheap, "da - db"};
    case Multiply: return {{"*", 2, P::Product}, Arithmetic, InEach, Cheap, "da * b + a * db"};
    case Divide: return {{"/", 2, P::Product}, Arithmetic, InFirst, Slow, "(da - r * db) / b"};
    case FloorDivide: return {{"//", 2, P::Product}, Arithmetic, Nonlinear, Slow, "0", RealOnly | Jumps};
    case Modulo:
      return {{"%", 2, P::Product}, Arithmetic, Nonlinear, Slow, "da - a // b * db", RealOnly | Jumps};
    case Power: {
      const std::string_view change =
          "where(b < 1, where(a == 0, 0, b * a^(b - 1)), b * a^(b - 1)) * da"
          " + where(a == 0, 0, r * log(a)) * db";
      return {{"^", 2, P::Power}, Arithmetic, Nonlinear, Slow, change};
    }
    // Operands that tie share the slope, so that max(v, 0) + min(v, 0) has that of v also at 0.
    case Min: {
      const std::string_view change =
          "$1 = where(a == b, 0.5, 1); where(a > b, 0, $1 * da) + where(a < b, 0, $1 * db)";
      return {{"min", 2}, Arithmetic, Nonlinear, Cheap, change, RealOnly};
    }
    case Max: {
      const std::string_view change =
          "$1 = where(a == b, 0.5, 1); where(a < b, 0, $1 * da) + where(a > b, 0, $1 * db)";
      return {{"max", 2}, Arithmetic, Nonlinear, Cheap, change, RealOnly};
    }
    case Abs: return {{"abs"}, Arithmetic, Nonlinear, Cheap, "sign(a) * da"};
    case Sign: return {{"sign"}, Arithmetic, Nonlinear, Cheap, "0", Jumps};
    case Floor: return {{"floor"}, Arithmetic, Nonlinear, Cheap, "0", RealOnly | Jumps};
    case Ceil: return {{"ceil"}, Arithmetic, Nonlinear, Cheap, "0", RealOnly | Jumps};

    case Real: return {{"real"}, ComplexParts, Nonlinear, Free};
    case Imag: return {{"imag"}, ComplexParts, Nonlinear, Free};
    case Conj: return {{"conj"}, ComplexParts, Nonlinear, Cheap};
    case Complex: return {{"complex", 2}, ComplexParts, Nonlinear, Free, {}, RealOnly};

    case Less: return predicate({"<", 2, P::Comparison}, RealOnly);
    case LessEqual: return predicate({"<=", 2, P::Comparison}, RealOnly);
    case Greater: return predicate({">", 2, P::Comparison}, RealOnly);
    case GreaterEqual: return predicate({">=", 2, P::Comparison}, RealOnly);
    case Equal: return predicate({"==", 2, P::Comparison});
    case NotEqual: return predicate({"!=", 2, P::Comparison});
    case IsFinite: return predicate({"isfinite"});
    case IsNan: return predicate({"isnan"});

    case And: return {{"and", 2, P::And}, Logical, Nonlinear, Cheap};
    case Or: return {{"or", 2, P::Or}, Logical, Nonlinear, Cheap};
    case Not: return {{"not", 1, P::Not}, Logical, Nonlinear, Cheap};
    case Where: return {{"where", 3}, Choice, InRest, Cheap, "where(a, db, dc)"};

    // Where a finite value has an infinite slope, as at the tip of a root, the change is 0. So the length of
    // a zero vector has one, and so has asin(min(a, 1)).
    case Sqrt: return {{"sqrt"}, RealFunction, Nonlinear, Slow, "where(r == 0, 0, 0.5 / r) * da"};
    case Cbrt: return from_c("cbrt", std::cbrt, "where(r == 0, 0, 1 / (3 * r * r)) * da", RealOnly);
    case Hypot:
      return {{"hypot", 2}, RealFunction, Nonlinear, Slow, "where(r == 0, 0, (a * da + b * db) / r)",
              RealOnly};
    case LogMean: {
      // Where the two are close, the slopes come from the series in f = (a - b) / (a + b).
      const std::string_view change =
          "$1 = (a - b) / (a + b); $2 = $1 * $1; $3 = $1 * (1 / 3 + $2 * (8 / 45 + 44 / 315 * $2));"
          " where($2 < 1e-4, r / (a + b) - (1 - $1) * $3, r / (a - b) * (1 - r / a)) * da"
          " + where($2 < 1e-4, r / (a + b) + (1 + $1) * $3, r / (a - b) * (r / b - 1)) * db";
      return {{"log_mean", 2}, RealFunction, Nonlinear, Slow, change, RealOnly};
    }
    case Exp: return from_c("exp", std::exp, "r * da");
    case Expm1: return from_c("expm1", std::expm1, "(r + 1) * da");
    case Log: return from_c("log", std::log, "1 / a * da");
    case Log1p: return from_c("log1p", std::log1p, "1 / (1 + a) * da");
    case Log2: return from_c("log2", std::log2, "1 / log(2) / a * da");
    case Log10: return from_c("log10", std::log10, "1 / log(10) / a * da");
    case Sin: return from_c("sin", std::sin, "cos(a) * da");
    case Cos: return from_c("cos", std::cos, "-sin(a) * da");
    case Tan: return from_c("tan", std::tan, "(1 + r * r) * da");
    case Asin: return from_c("asin", std::asin, "where(abs(a) == 1, 0, 1 / sqrt(1 - a * a)) * da");
    case Acos: return from_c("acos", std::acos, "where(abs(a) == 1, 0, -1 / sqrt(1 - a * a)) * da");
    case Atan: return from_c("atan", std::atan, "1 / (1 + a * a) * da");
    case Atan2: {
      const std::string_view change = "where(a == 0 and b == 0, 0, (b * da - a * db) / (a * a + b * b))";
      return {{"atan2", 2}, RealFunction, Nonlinear, Slow, change, RealOnly};
    }
    case Sinh: return from_c("sinh", std::sinh, "cosh(a) * da");
    case Cosh: return from_c("cosh", std::cosh, "sinh(a) * da");
    case Tanh: return from_c("tanh", std::tanh, "(1 - r * r) * da");
    case Asinh: return from_c("asinh", std::asinh, "1 / sqrt(a * a + 1) * da");
    case Acosh: return from_c("acosh", std::acosh, "where(a == 1, 0, 1 / sqrt(a * a - 1)) * da");
    case Atanh: return from_c("atanh", std::atanh, "1 / (1 - a * a) * da");
    case Erf: return from_c("erf", std::erf, "2 / sqrt(pi) * exp(-(a * a)) * da");
    case Erfc: return from_c("erfc", std::erfc, "-2 / sqrt(pi) * exp(-(a * a)) * da");
  }
  return {};
}

std::vector<Function> all_functions() {
  std::vector<Function> all;
  while (!name(static_cast<Function>(all.size())).empty()) all.push_back(static_cast<Function>(all.size()));
  return all;
}

}  // namespace opflow
