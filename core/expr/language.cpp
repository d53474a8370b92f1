#include <opflow/core/expr/language.hpp>

#include <numbers>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/op.hpp>

namespace opflow {
namespace {

Expr leaf(Op op, Here here, Attribute attribute = {}) { return {op, {}, std::move(attribute), here}; }

Expr unary(Op op, const Arg& a, Attribute attribute = {}) {
  return {op, {a.expr}, std::move(attribute), a.place};
}

Expr binary(Op op, const Arg& a, const Expr& b) { return {op, {a.expr, b}, {}, a.place}; }

template <class... Rest>
Expr pointwise(Function f, const Arg& a, const Rest&... rest) {
  return {Op::Pointwise, {a.expr, rest.expr...}, f, a.place};
}

/// C++ reads a < b < c as (a < b) < c, which nobody means.
Expr comparison(Function f, const Arg& a, const Arg& b) {
  const auto* inner = std::get_if<Function>(&a.expr.attribute());
  if (inner && is_ordering(*inner))
    throw InputError(a.place, "comparisons cannot be chained", "join two of them, as in a < b && b < c");
  return pointwise(f, a, b);
}

Expr to_expr(std::span<const Boundaries::Condition> conditions) {
  std::vector<Expr> operands;
  for (const auto& [boundary, states, place] : conditions) {
    std::vector<Expr> nodes;
    nodes.reserve(states.size());
    for (const auto& [field, state] : states) nodes.emplace_back(Op::State, std::vector{state}, field, place);
    operands.emplace_back(Op::Condition, std::move(nodes), boundary, place);
  }
  return {Op::Boundaries, std::move(operands), {}, {}};
}

}  // namespace

Expr input(const std::string& name, const Type& type, Here here) {
  const Expr bare = leaf(Op::Input, here, name);
  return type == Type() ? bare : annotate(bare, type);
}

Expr annotate(const Arg& e, const Type& type) { return unary(Op::Annotate, e, type); }
Expr cast(const Arg& e, DType dtype) { return unary(Op::Cast, e, Type(dtype)); }

Expr operator-(const Arg& a) { return pointwise(Function::Negate, a); }
Expr operator+(const Arg& a, const Arg& b) { return pointwise(Function::Add, a, b); }
Expr operator-(const Arg& a, const Arg& b) { return pointwise(Function::Subtract, a, b); }
Expr operator*(const Arg& a, const Arg& b) { return pointwise(Function::Multiply, a, b); }
Expr operator/(const Arg& a, const Arg& b) { return pointwise(Function::Divide, a, b); }
Expr operator%(const Arg& a, const Arg& b) { return pointwise(Function::Modulo, a, b); }
Expr& operator+=(Expr& a, const Arg& b) { return a = Arg(a, b.place) + b; }
Expr& operator-=(Expr& a, const Arg& b) { return a = Arg(a, b.place) - b; }
Expr& operator*=(Expr& a, const Arg& b) { return a = Arg(a, b.place) * b; }
Expr& operator/=(Expr& a, const Arg& b) { return a = Arg(a, b.place) / b; }
Expr floor_divide(const Arg& a, const Arg& b) { return pointwise(Function::FloorDivide, a, b); }
Expr pow(const Arg& a, const Arg& b) { return pointwise(Function::Power, a, b); }
Expr min(const Arg& a, const Arg& b) { return pointwise(Function::Min, a, b); }
Expr max(const Arg& a, const Arg& b) { return pointwise(Function::Max, a, b); }
Expr abs(const Arg& a) { return pointwise(Function::Abs, a); }
Expr sign(const Arg& a) { return pointwise(Function::Sign, a); }
Expr floor(const Arg& a) { return pointwise(Function::Floor, a); }
Expr ceil(const Arg& a) { return pointwise(Function::Ceil, a); }

Expr complex(const Arg& real, const Arg& imag) { return pointwise(Function::Complex, real, imag); }
Expr real(const Arg& a) { return pointwise(Function::Real, a); }
Expr imag(const Arg& a) { return pointwise(Function::Imag, a); }
Expr conj(const Arg& a) { return pointwise(Function::Conj, a); }

Expr operator<(const Arg& a, const Arg& b) { return comparison(Function::Less, a, b); }
Expr operator<=(const Arg& a, const Arg& b) { return comparison(Function::LessEqual, a, b); }
Expr operator>(const Arg& a, const Arg& b) { return comparison(Function::Greater, a, b); }
Expr operator>=(const Arg& a, const Arg& b) { return comparison(Function::GreaterEqual, a, b); }
Expr equal(const Arg& a, const Arg& b) { return pointwise(Function::Equal, a, b); }
Expr not_equal(const Arg& a, const Arg& b) { return pointwise(Function::NotEqual, a, b); }
Expr isfinite(const Arg& a) { return pointwise(Function::IsFinite, a); }
Expr isnan(const Arg& a) { return pointwise(Function::IsNan, a); }
Expr operator&&(const Arg& a, const Arg& b) { return pointwise(Function::And, a, b); }
Expr operator||(const Arg& a, const Arg& b) { return pointwise(Function::Or, a, b); }
Expr operator!(const Arg& a) { return pointwise(Function::Not, a); }
Expr where(const Arg& condition, const Arg& a, const Arg& b) {
  return pointwise(Function::Where, condition, a, b);
}

Expr sqrt(const Arg& a) { return pointwise(Function::Sqrt, a); }
Expr cbrt(const Arg& a) { return pointwise(Function::Cbrt, a); }
Expr exp(const Arg& a) { return pointwise(Function::Exp, a); }
Expr expm1(const Arg& a) { return pointwise(Function::Expm1, a); }
Expr log(const Arg& a) { return pointwise(Function::Log, a); }
Expr log1p(const Arg& a) { return pointwise(Function::Log1p, a); }
Expr log2(const Arg& a) { return pointwise(Function::Log2, a); }
Expr log10(const Arg& a) { return pointwise(Function::Log10, a); }
Expr sin(const Arg& a) { return pointwise(Function::Sin, a); }
Expr cos(const Arg& a) { return pointwise(Function::Cos, a); }
Expr tan(const Arg& a) { return pointwise(Function::Tan, a); }
Expr asin(const Arg& a) { return pointwise(Function::Asin, a); }
Expr acos(const Arg& a) { return pointwise(Function::Acos, a); }
Expr atan(const Arg& a) { return pointwise(Function::Atan, a); }
Expr sinh(const Arg& a) { return pointwise(Function::Sinh, a); }
Expr cosh(const Arg& a) { return pointwise(Function::Cosh, a); }
Expr tanh(const Arg& a) { return pointwise(Function::Tanh, a); }
Expr asinh(const Arg& a) { return pointwise(Function::Asinh, a); }
Expr acosh(const Arg& a) { return pointwise(Function::Acosh, a); }
Expr atanh(const Arg& a) { return pointwise(Function::Atanh, a); }
Expr erf(const Arg& a) { return pointwise(Function::Erf, a); }
Expr erfc(const Arg& a) { return pointwise(Function::Erfc, a); }
Expr atan2(const Arg& y, const Arg& x) { return pointwise(Function::Atan2, y, x); }
Expr log_mean(const Arg& a, const Arg& b) { return pointwise(Function::LogMean, a, b); }
Expr hypot(const Arg& a, const Arg& b) { return pointwise(Function::Hypot, a, b); }

Expr stack(std::vector<Expr> entries, Here here) { return {Op::Stack, std::move(entries), {}, here}; }
Expr identity(int size, Here here) { return leaf(Op::Identity, here, std::int64_t{size}); }
Expr dot(const Arg& a, const Arg& b) { return binary(Op::Dot, a, b.expr); }
Expr outer(const Arg& a, const Arg& b) { return binary(Op::Outer, a, b.expr); }
Expr cross(const Arg& a, const Arg& b) { return binary(Op::Cross, a, b.expr); }
Expr transpose(const Arg& a) { return unary(Op::Transpose, a); }
Expr trace(const Arg& a) { return unary(Op::Trace, a); }
Expr length(const Arg& a) { return unary(Op::Length, a); }

Expr x(Here here) { return leaf(Op::Coordinate, here, std::int64_t{0}); }
Expr y(Here here) { return leaf(Op::Coordinate, here, std::int64_t{1}); }
Expr z(Here here) { return leaf(Op::Coordinate, here, std::int64_t{2}); }
Expr t(Here here) { return input("t", {}, here); }
Expr pi(Here here) { return {std::numbers::pi, here}; }
Expr normal(Here here) { return leaf(Op::Normal, here); }
Expr face_area(Here here) { return leaf(Op::FaceArea, here); }
Expr element_volume(Here here) { return leaf(Op::ElementVolume, here); }
Expr order(Here here) { return leaf(Op::Order, here); }
Expr in_region(const std::string& name, Here here) { return leaf(Op::InRegion, here, name); }
Expr distance(const std::string& boundary, Here here) { return leaf(Op::Distance, here, boundary); }
Expr is_straight(Here here) { return leaf(Op::IsStraight, here); }

Expr grad(const Arg& a) { return unary(Op::Grad, a); }
Expr div(const Arg& a) { return unary(Op::Div, a); }
Expr curl(const Arg& a) { return unary(Op::Curl, a); }
Expr weak_grad(const Arg& a) { return unary(Op::WeakGrad, a); }
Expr weak_div(const Arg& a) { return unary(Op::WeakDiv, a); }
Expr weak_curl(const Arg& a) { return unary(Op::WeakCurl, a); }
Expr mass(const Arg& a) { return unary(Op::Mass, a); }
Expr inverse_mass(const Arg& a) { return unary(Op::InverseMass, a); }
Expr apply_matrix(const Arg& a, const Arg& matrix) { return binary(Op::ApplyMatrix, a, matrix.expr); }
Expr point_source(const Arg& a, const Arg& point) { return binary(Op::PointSource, a, point.expr); }

Expr on_quadrature(const Arg& a, int degree) { return unary(Op::OnQuadrature, a, std::int64_t{degree}); }
Expr project(const Arg& a) { return unary(Op::Project, a); }

Expr to_modes(const Arg& a) { return unary(Op::ToModes, a); }
Expr from_modes(const Arg& a) { return unary(Op::FromModes, a); }
Expr mode_degree(Here here) { return leaf(Op::ModeDegree, here); }

Boundaries::Boundaries(std::initializer_list<Condition> conditions) : expr_(to_expr(conditions)) {}
Boundaries::Boundaries(const std::vector<Condition>& conditions) : expr_(to_expr(conditions)) {}

Expr interior(const Arg& a) { return unary(Op::Interior, a); }
Expr exterior(const Arg& a, const Boundaries& boundaries) {
  return binary(Op::Exterior, a, boundaries.expr());
}
Expr jump(const Arg& a, const Boundaries& boundaries) { return binary(Op::Jump, a, boundaries.expr()); }
Expr avg(const Arg& a, const Boundaries& boundaries) { return binary(Op::Avg, a, boundaries.expr()); }
Expr log_mean(const Arg& a, const Boundaries& boundaries) {
  const PlaceScope scope(a.place);
  return log_mean(interior(a), exterior(a, boundaries));
}
Expr lift(const Arg& a) { return unary(Op::Lift, a); }
Expr on_boundary(const Arg& a, const std::string& boundary) { return unary(Op::OnBoundary, a, boundary); }

Expr element_integral(const Arg& a) { return unary(Op::ElementIntegral, a); }
Expr element_sum(const Arg& a) { return unary(Op::ElementSum, a); }
Expr element_maximum(const Arg& a) { return unary(Op::ElementMaximum, a); }
Expr element_minimum(const Arg& a) { return unary(Op::ElementMinimum, a); }
Expr nodal_values(const Arg& a) { return unary(Op::NodalValues, a); }

Expr integral(const Arg& a) { return unary(Op::Integral, a); }
Expr integral(const Arg& a, const std::string& boundary) { return integral(on_boundary(a, boundary)); }
Expr probe(const Arg& a, const Arg& point) { return binary(Op::Probe, a, point.expr); }
Expr norm(const Arg& a) { return unary(Op::Norm, a); }
Expr sum(const Arg& a) { return unary(Op::Sum, a); }
Expr maximum(const Arg& a) { return unary(Op::Maximum, a); }
Expr minimum(const Arg& a) { return unary(Op::Minimum, a); }
Expr any(const Arg& a) { return unary(Op::Any, a); }
Expr all(const Arg& a) { return unary(Op::All, a); }

Expr keep(const Arg& a, const std::string& name, int priority) {
  return unary(Op::Keep, a, Kept{name, priority});
}

Expr call(HostFunction function, std::vector<Expr> arguments, Here here) {
  const auto refuse = [&](const std::string& lack, std::string_view fix) {
    throw InputError(Place(here), "host function '" + function.name + "' has " + lack, fix);
  };
  if (!function.body) refuse("no body", "set HostFunction::body");
  if (!function.result.domain || !function.result.shape)
    refuse("the incomplete result type " + to_string(function.result),
           "give a domain and a shape, as in Type(Domain::volume(), Shape{})");
  if (const Domain& domain = *function.result.domain;
      domain.quadrature < 0 || domain.quadrature > Domain::kMaxQuadrature ||
      (domain.kind == Domain::Kind::Points && domain.count < 1))
    refuse("a result on " + to_string(domain),
           "give at least one point, and a degree from 0 to " + std::to_string(Domain::kMaxQuadrature));
  return {Op::HostCall, std::move(arguments), std::make_shared<const HostFunction>(std::move(function)),
          here};
}

}  // namespace opflow
