#include <opflow/core/expr/function.hpp>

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
  const auto real_function = [](std::string_view name, std::string_view change, int arity = 1,
                                unsigned traits = 0) {
    return FunctionProperties{{name, arity}, RealFunction, Nonlinear, Slow, change, traits};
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
    case Min: return {{"min", 2}, Arithmetic, Nonlinear, Cheap, "where(a <= b, da, db)", RealOnly};
    case Max: return {{"max", 2}, Arithmetic, Nonlinear, Cheap, "where(a >= b, da, db)", RealOnly};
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
    case Sqrt: return real_function("sqrt", "where(r == 0, 0, 0.5 / r) * da");
    case Cbrt: return real_function("cbrt", "where(r == 0, 0, 1 / (3 * r * r)) * da", 1, RealOnly);
    case Hypot: return real_function("hypot", "where(r == 0, 0, (a * da + b * db) / r)", 2, RealOnly);
    case Exp: return real_function("exp", "r * da");
    case Expm1: return real_function("expm1", "(r + 1) * da");
    case Log: return real_function("log", "1 / a * da");
    case Log1p: return real_function("log1p", "1 / (1 + a) * da");
    case Log2: return real_function("log2", "1 / log(2) / a * da");
    case Log10: return real_function("log10", "1 / log(10) / a * da");
    case Sin: return real_function("sin", "cos(a) * da");
    case Cos: return real_function("cos", "-sin(a) * da");
    case Tan: return real_function("tan", "(1 + r * r) * da");
    case Asin: return real_function("asin", "where(abs(a) == 1, 0, 1 / sqrt(1 - a * a)) * da");
    case Acos: return real_function("acos", "where(abs(a) == 1, 0, -1 / sqrt(1 - a * a)) * da");
    case Atan: return real_function("atan", "1 / (1 + a * a) * da");
    case Atan2:
      return real_function("atan2", "where(a == 0 and b == 0, 0, (b * da - a * db) / (a * a + b * b))", 2,
                           RealOnly);
    case Sinh: return real_function("sinh", "cosh(a) * da");
    case Cosh: return real_function("cosh", "sinh(a) * da");
    case Tanh: return real_function("tanh", "(1 - r * r) * da");
    case Asinh: return real_function("asinh", "1 / sqrt(a * a + 1) * da");
    case Acosh: return real_function("acosh", "where(a == 1, 0, 1 / sqrt(a * a - 1)) * da");
    case Atanh: return real_function("atanh", "1 / (1 - a * a) * da");
    case Erf: return real_function("erf", "2 / sqrt(pi) * exp(-(a * a)) * da");
    case Erfc: return real_function("erfc", "-2 / sqrt(pi) * exp(-(a * a)) * da");
  }
  return {};
}

std::vector<Function> all_functions() {
  std::vector<Function> all;
  while (!name(static_cast<Function>(all.size())).empty()) all.push_back(static_cast<Function>(all.size()));
  return all;
}

}  // namespace opflow
