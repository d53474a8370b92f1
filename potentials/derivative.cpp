#include <opflow/potentials/derivative.hpp>

#include <algorithm>
#include <numbers>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow::potentials {
namespace {

/// f'(a), where `value` is f(a).
Expr slope_of(Function f, const Expr& a, const Expr& value) {
  using enum Function;
  using namespace std::numbers;
  switch (f) {
    case Sqrt: return 0.5 / value;
    case Cbrt: return 1 / (3 * value * value);
    case Exp:
    case Expm1: return exp(a);
    case Log: return 1 / a;
    case Log1p: return 1 / (1 + a);
    case Log2: return log2e / a;
    case Log10: return log10e / a;
    case Sin: return cos(a);
    case Cos: return -sin(a);
    case Tan: return 1 + value * value;
    case Asin: return 1 / sqrt(1 - a * a);
    case Acos: return -1 / sqrt(1 - a * a);
    case Atan: return 1 / (1 + a * a);
    case Sinh: return cosh(a);
    case Cosh: return sinh(a);
    case Tanh: return 1 - value * value;
    case Asinh: return 1 / sqrt(a * a + 1);
    case Acosh: return 1 / sqrt(a * a - 1);
    case Atanh: return 1 / (1 - a * a);
    case Erf: return 2 * inv_sqrtpi * exp(-a * a);
    case Erfc: return -2 * inv_sqrtpi * exp(-a * a);
    default: unreachable();
  }
}

bool takes_steps(const Expr& e) {
  using enum Function;
  if (e.op() == Op::Cast) return *e.attribute().as<Type>().dtype < DType::Float32;
  if (e.op() != Op::Pointwise) return false;
  const auto f = e.attribute().as<Function>();
  return is_predicate(f) || is_logical(f) ? f != Where : f == FloorDivide || f == Floor || f == Ceil;
}

class Differentiation {
 public:
  explicit Differentiation(const Expr& variable) : rates_{{variable, 1.0}} {}

  void visit(const Expr& e) {
    if (std::ranges::any_of(e.operands(), [&](const Expr& a) { return rates_.contains(a); }) &&
        !takes_steps(e))
      rates_.emplace(e, rule(e));
  }

  /// A zero factor removes its term, and keeps its shape.
  Expr rate(const Expr& e) const { return rates_.contains(e) ? rates_.at(e) : 0 * e; }

 private:
  Expr rule(const Expr& e) const {
    switch (e.op()) {
      case Op::Pointwise: return pointwise_rule(e);
      case Op::Dot:
      case Op::Outer:
      case Op::Cross: return product_rule(e);
      case Op::Length: return real(dot(conj(e.operand(0)), rate(e.operand(0)))) / e;
      case Op::Annotate: return rate(e.operand(0));
      case Op::Cast:
      case Op::Stack:
      case Op::Index:
      case Op::Transpose:
      case Op::Trace: return linear_rule(e);
      default:
        throw InputError(nearest_place(e), fmt::format("'{}' cannot be differentiated", abbreviate(e)),
                         "write the formula with pointwise and tensor operations");
    }
  }

  Expr pointwise_rule(const Expr& e) const {
    using enum Function;
    const Expr &a = e.operands().front(), &b = e.operands().back();
    switch (const auto f = e.attribute().as<Function>()) {
      case Negate:
      case Add:
      case Subtract:
      case Real:
      case Imag:
      case Conj:
      case Complex: return linear_rule(e);
      case Multiply: return product_rule(e);
      case Divide: return (rate(a) - e * rate(b)) / b;
      case Modulo: return rate(a) - floor_divide(a, b) * rate(b);
      case Power: return b * pow(a, b - 1) * rate(a) + e * log(a) * rate(b);
      case Min: return where(a < b, rate(a), rate(b));
      case Max: return where(a > b, rate(a), rate(b));
      case Abs: return real(conj(a) * rate(a)) / where(e > 0, e, 1);
      // That of a complex number turns with it.
      case Sign: return (rate(a) - e * real(conj(e) * rate(a))) / where(abs(a) > 0, abs(a), 1);
      case Where: return where(a, rate(e.operand(1)), rate(b));
      case Atan2: return (b * rate(a) - a * rate(b)) / (a * a + b * b);
      case Hypot: return (a * rate(a) + b * rate(b)) / e;
      default: return slope_of(f, a, e) * rate(a);
    }
  }

  Expr linear_rule(const Expr& e) const {
    std::vector<Expr> rates;
    for (const Expr& operand : e.operands()) rates.push_back(rate(operand));
    return {e.op(), std::move(rates), e.attribute(), e.place()};
  }

  Expr product_rule(const Expr& e) const {
    const auto times = [&](const Expr& a, const Expr& b) {
      return Expr(e.op(), {a, b}, e.attribute(), e.place());
    };
    return times(rate(e.operand(0)), e.operand(1)) + times(e.operand(0), rate(e.operand(1)));
  }

  /// Of the nodes that vary.
  std::unordered_map<Expr, Expr> rates_;
};

}  // namespace

Expr derivative(const Expr& formula, const std::string& variable) {
  Differentiation differentiation(input(variable));
  for (const Expr& e : postorder({&formula, 1})) differentiation.visit(e);
  return differentiation.rate(formula);
}

}  // namespace opflow::potentials
