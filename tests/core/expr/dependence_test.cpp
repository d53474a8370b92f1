#include <opflow/core/expr/dependence.hpp>

#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/tangent.hpp>

#include "support/catch.hpp"

using namespace opflow;

namespace {

Degree degree_in_u(const Expr& e) { return Dependence({&e, 1}, is_input_among({"u"})).degree(e); }

}  // namespace

TEST_CASE("the degree of an expression follows from the linearity of its operations") {
  const Expr u = input("u"), k = input("k");
  CHECK(degree_in_u(sin(k) * x()) == Degree::Absent);
  CHECK(degree_in_u(k + 0 * exp(u)) == Degree::Constant);
  for (const Expr& e : {div(k * grad(u)) + 1, u / k, where(k > 0, u, 2), (0 * u + 1) * u, integral(u) * k,
                        tangent(exp(k), k, u)})
    CHECK(degree_in_u(e) == Degree::Linear);
  for (const Expr& e : {u * grad(u), k / u, where(u > 0, k, 2), cast(u, DType::Int32), maximum(u)})
    CHECK(degree_in_u(e) == Degree::Nonlinear);
}

TEST_CASE("a value across a face depends on the boundary states too") {
  const Expr u = input("u"), k = input("k");
  CHECK(degree_in_u(jump(u, {{"wall", {{"u", 1 - u}}}})) == Degree::Linear);
  CHECK(degree_in_u(jump(k, {{"wall", {{"u", 1 - u}}}})) == Degree::Constant);
  CHECK(degree_in_u(jump(u, {{"wall", {{"u", u * u}}}})) == Degree::Nonlinear);
  CHECK(degree_in_u(jump(k, {{"wall", {{"k", u}}}})) == Degree::Nonlinear);
}

TEST_CASE("a pointwise formula is judged by its arguments, whatever is inside them") {
  const Expr u = input("u");
  const auto is_gradient = [](const Expr& e) { return e.op() == Op::Grad; };
  CHECK(is_linear_formula(exp(u) * element_maximum(length(grad(u))) * grad(u * u), is_gradient));
  CHECK_FALSE(is_linear_formula(length(grad(u)) * grad(u), is_gradient));
}

TEST_CASE("a secant is a tangent just where its path is linear") {
  const Expr u = input("u");
  CHECK(secant([&](const Expr& s) { return exp(u) * s + u; }).op() == Op::Tangent);
  CHECK_FALSE(contains(secant([&](const Expr& s) { return exp(u * s); }), Op::Tangent));
}
