#include <opflow/core/compile/complex.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

/// A value of the graph, with operators.
struct Scalar {
  Workspace* graph;
  Id id;

  Scalar like(double number) const { return {graph, graph->constant(number, (*graph)[id].dtype)}; }
  bool is(double number) const { return graph->equals(id, number); }
};

template <class... Rest>
Scalar of(Function f, Scalar a, Rest... rest) {
  return {a.graph, a.graph->apply(f, {a.id, rest.id...})};
}

Scalar operator-(Scalar a) { return a.is(0) ? a : of(Function::Negate, a); }
Scalar operator+(Scalar a, Scalar b) { return of(Function::Add, a, b); }
Scalar operator-(Scalar a, Scalar b) { return of(Function::Subtract, a, b); }
Scalar operator*(Scalar a, Scalar b) { return of(Function::Multiply, a, b); }
Scalar operator/(Scalar a, Scalar b) { return of(Function::Divide, a, b); }

struct Pair {
  Scalar re;
  Scalar im;

  Pair like(double number) const { return {re.like(number), re.like(0)}; }
  Scalar magnitude() const { return im.is(0) ? of(Function::Abs, re) : of(Function::Hypot, re, im); }
  Scalar is_zero() const {
    return of(Function::And, of(Function::Equal, re, re.like(0)), of(Function::Equal, im, im.like(0)));
  }
};

Pair choose(Scalar condition, const Pair& a, const Pair& b) {
  return {of(Function::Where, condition, a.re, b.re), of(Function::Where, condition, a.im, b.im)};
}

Pair operator*(const Pair& a, const Pair& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// The divisor is scaled first, since the square of its magnitude may overflow.
Pair operator/(const Pair& a, const Pair& b) {
  if (b.im.is(0)) return {a.re / b.re, a.im / b.re};
  const Scalar scale = of(Function::Max, of(Function::Abs, b.re), of(Function::Abs, b.im));
  const Pair conjugate{b.re / scale, -(b.im / scale)};
  const Pair numerator = a * conjugate;
  const Scalar denominator = (b * conjugate).re;
  return {numerator.re / denominator, numerator.im / denominator};
}

Pair exponential(const Pair& a) {
  const Scalar length = of(Function::Exp, a.re);
  return {length * of(Function::Cos, a.im), length * of(Function::Sin, a.im)};
}

/// The sign of a zero depends on what was folded and fused, so it must not choose the side of the cut.
Pair logarithm(const Pair& a) {
  // This sum makes any zero positive. Unlike a constant, it has the right tangent.
  const Scalar im = of(Function::Where, of(Function::Equal, a.im, a.im.like(0)), a.im + a.im - a.im, a.im);
  return {of(Function::Log, a.magnitude()), of(Function::Atan2, im, a.re)};
}

/// The larger part comes from a sum without cancellation, and the other from their product.
Pair square_root(const Pair& a) {
  // Signs are taken off by choices, since abs() would have no tangent on the axes.
  const Scalar half = a.re.like(0.5), is_left = of(Function::Less, a.re, a.re.like(0));
  const Scalar large =
      of(Function::Sqrt, half * of(Function::Where, is_left, -a.re, a.re) + half * a.magnitude());
  const Scalar small = half * a.im / large;
  const Pair left = choose(of(Function::Less, a.im, a.re.like(0)), {-small, -large}, {small, large});
  return choose(a.is_zero(), a.like(0), choose(is_left, left, {large, small}));
}

Pair raised(Pair base, const Pair& exponent) {
  constexpr double kLargestExpanded = 64;
  const Value& constant = (*exponent.re.graph)[exponent.re.id];
  const double n = constant.kind == Kind::Constant && exponent.im.is(0) ? constant.constant.real : 0.5;
  if (n != std::floor(n) || std::abs(n) > kLargestExpanded) {
    const Scalar is_positive = of(Function::Greater, exponent.re, exponent.re.like(0));
    const Pair power = exponential(exponent * logarithm(base));
    const Scalar is_one = of(Function::And, exponent.is_zero(), of(Function::IsNan, power.re));
    return choose(of(Function::And, base.is_zero(), is_positive), base, choose(is_one, base.like(1), power));
  }
  Pair power = base.like(1);
  for (auto left = static_cast<int>(std::abs(n)); left > 0; left /= 2) {
    if (left % 2) power = power * base;
    base = base * base;
  }
  return n < 0 ? base.like(1) / power : power;
}

/// sinh and cosh. With z times i they give sin and cos.
Pair hyperbolic(Function f, const Pair& a) {
  const Function other = f == Function::Sinh ? Function::Cosh : Function::Sinh;
  return {of(f, a.re) * of(Function::Cos, a.im), of(other, a.re) * of(Function::Sin, a.im)};
}

/// By the addition theorem, which stays finite where sinh and cosh do not.
Pair hyperbolic_tangent(const Pair& a) {
  const Scalar x = of(Function::Tanh, a.re), y = of(Function::Tan, a.im);
  return Pair{x, y} / Pair{x.like(1), x * y};
}

Pair times_i(const Pair& a) { return {-a.im, a.re}; }
Pair over_i(const Pair& a) { return {a.im, -a.re}; }

std::optional<Pair> complex_function(Function f, const std::vector<Pair>& in) {
  using enum Function;
  const Pair &a = in.front(), &b = in.back();
  const auto only = [](Scalar value) { return Pair{value, value.like(0)}; };
  switch (f) {
    case Real: return only(a.re);
    case Imag: return only(a.im);
    case Conj: return Pair{a.re, -a.im};
    case Complex: return Pair{a.re, b.re};
    case Negate: return Pair{-a.re, -a.im};
    case Add:
    case Subtract: return Pair{of(f, a.re, b.re), of(f, a.im, b.im)};
    case Multiply: return a * b;
    case Divide: return a / b;
    case Power: return raised(a, b);
    case Abs: return only(a.magnitude());
    case Sign: return choose(a.is_zero(), a, a / only(a.magnitude()));
    case Equal:
    case NotEqual: return only(of(f == Equal ? And : Or, of(f, a.re, b.re), of(f, a.im, b.im)));
    case IsFinite:
    case IsNan: return only(of(f == IsFinite ? And : Or, of(f, a.re), of(f, a.im)));
    case Where: return choose(a.re, in[1], b);
    case Sqrt: return square_root(a);
    case Exp: return exponential(a);
    case Log: return logarithm(a);
    case Log2: return logarithm(a) / a.like(std::numbers::ln2);
    case Log10: return logarithm(a) / a.like(std::numbers::ln10);
    case Sinh:
    case Cosh: return hyperbolic(f, a);
    case Tanh: return hyperbolic_tangent(a);
    case Sin: return over_i(hyperbolic(Sinh, times_i(a)));
    case Cos: return hyperbolic(Cosh, times_i(a));
    case Tan: return over_i(hyperbolic_tangent(times_i(a)));
    default: return std::nullopt;
  }
}

using BothParts = std::pair<Tensor, Tensor>;

BothParts both_parts(Lowered& lowered, const std::function<Tensor()>& tensor) {
  return {lowered.in_view(Lowered::Part::Real, tensor), lowered.in_view(Lowered::Part::Imaginary, tensor)};
}

BothParts complex_pointwise(Lowered& lowered, const Expr& e) {
  const auto f = e.attribute().as<Function>();
  std::vector<BothParts> operands;
  operands.reserve(e.operands().size());
  for (int i = 0; i < std::ssize(e.operands()); ++i)
    operands.push_back(both_parts(lowered, [&] {
      return f == Function::Where && i == 0 ? lowered.value(e.operand(0)) : lowered.operand(e, i);
    }));
  BothParts result;
  for (int entry = 0; entry < lowered.type(e).shape->size(); ++entry) {
    std::vector<Pair> in;
    in.reserve(operands.size());
    for (const auto& [re, im] : operands)
      in.push_back({{&lowered.graph(), re[entry]}, {&lowered.graph(), im[entry]}});
    const std::optional<Pair> out = complex_function(f, in);
    if (!out)
      throw TypeError(nearest_place(e),
                      fmt::format("{} takes no complex numbers, as in '{}'", name(f), abbreviate(e)),
                      "write it with exp, log and sqrt, or apply it to real() and imag()");
    result.first.entries.push_back(out->re.id);
    result.second.entries.push_back(out->im.id);
  }
  return result;
}

BothParts bilinear(Lowered& lowered, const Expr& e) {
  Workspace& graph = lowered.graph();
  const Shape& shape = *lowered.type(e).shape;
  const auto product = [&](const Tensor& a, const Tensor& b) {
    if (e.op() == Op::Dot) return dot(graph, shape, a, b);
    return e.op() == Op::Outer ? outer(graph, shape, a, b) : cross(graph, shape, a, b);
  };
  const BothParts a = both_parts(lowered, [&] { return lowered.operand(e, 0); });
  const BothParts b = both_parts(lowered, [&] { return lowered.operand(e, 1); });
  const auto combined = [&](Function f, const Tensor& with_real, const Tensor& with_imaginary) {
    const Tensor left = product(a.first, with_real), right = product(a.second, with_imaginary);
    return tabulate(shape, [&](int i) { return graph.apply(f, {left[i], right[i]}); });
  };
  return {combined(Function::Subtract, b.first, b.second), combined(Function::Add, b.second, b.first)};
}

}  // namespace

bool mixes_parts(const Lowered& lowered, const Expr& e) {
  const Op op = e.op();
  if (op == Op::Pointwise && is_complex_function(e.attribute().as<Function>())) return true;
  const bool is_nonlinear =
      op == Op::Pointwise || is_product_op(op) || (op == Op::Cast && lowered.type(e).dtype == DType::Bool);
  return is_nonlinear &&
         std::ranges::any_of(e.operands(), [&](const Expr& a) { return is_complex(*lowered.type(a).dtype); });
}

std::pair<Tensor, Tensor> lower_complex(Lowered& lowered, const Expr& e) {
  if (e.op() == Op::Pointwise) return complex_pointwise(lowered, e);
  if (e.op() != Op::Cast) return bilinear(lowered, e);
  const BothParts flags = both_parts(lowered, [&] { return lowered.as(e.operand(0), DType::Bool); });
  return {
      tabulate(flags.first.shape,
               [&](int i) { return lowered.graph().apply(Function::Or, {flags.first[i], flags.second[i]}); }),
      {}};
}

}  // namespace opflow
