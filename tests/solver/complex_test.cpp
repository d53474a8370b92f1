#include <complex>

#include <opflow/core/expr/parser.hpp>
#include <opflow/solver/linear/linear_solver.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;

namespace {

using Complex = std::complex<double>;

Field complex_points(const Discretization& dg, const std::vector<Complex>& numbers) {
  std::vector<double> parts;
  for (const Complex& z : numbers) parts.insert(parts.end(), {z.real(), z.imag()});
  return dg.field(parts, {DType::Complex128, Domain::points("list", static_cast<int>(numbers.size()))});
}

}  // namespace

TEST_CASE("complex functions agree with the standard library", "[complex]") {
  const Discretization dg(box_mesh({.cells = {1, 1}}), 1, GENERATE(from_range(test::backends())));
  const std::vector<Complex> as{{0.3, 0.8}, {-2, 1e-9}, {-1.5, -0.4}, {4, 0}, {0, -3}},
      bs{{1, 2}, {0.5, -0.25}, {-3, 0}, {0, 1}, {2, 2}};
  const std::vector<std::pair<std::string, Complex (*)(Complex, Complex)>> cases{
      {"a * b - a + 2", [](Complex a, Complex b) { return a * b - a + 2.0; }},
      {"(1e200 * a) / (1e200 * b)", [](Complex a, Complex b) { return a / b; }},
      {"a^b + a^-3", [](Complex a, Complex b) { return std::pow(a, b) + 1.0 / (a * a * a); }},
      {"sqrt(a) + sqrt(0 * b)", [](Complex a, Complex) { return std::sqrt(a); }},
      {"exp(a) * log(b) + log10(a)",
       [](Complex a, Complex b) { return std::exp(a) * std::log(b) + std::log10(a); }},
      {"sin(a) + cos(b) * tan(a)",
       [](Complex a, Complex b) { return std::sin(a) + std::cos(b) * std::tan(a); }},
      {"sinh(a) + cosh(b) * tanh(a)",
       [](Complex a, Complex b) { return std::sinh(a) + std::cosh(b) * std::tanh(a); }},
      {"complex(imag(a), abs(b)) * conj(b)",
       [](Complex a, Complex b) { return Complex(a.imag(), std::abs(b)) * std::conj(b); }},
      {"where(real(a) < 0, sign(b), complex(0, 1))",
       [](Complex a, Complex b) { return a.real() < 0 ? b / std::abs(b) : Complex(0, 1); }},
      {"dot([a, b], [b, 2]) + length([a, b])",
       [](Complex a, Complex b) { return a * b + 2.0 * b + std::sqrt(std::norm(a) + std::norm(b)); }},
      {"a * (a == conj(a)) + b * cast(a - 4, \"bool\")",
       [](Complex a, Complex b) { return a == 4.0 ? a : b; }}};
  NamedExprs results;
  for (const auto& [text, expected] : cases) results.emplace_back(text, parse(text));
  const Fields found =
      bind(Operator(results), dg)({{"a", complex_points(dg, as)}, {"b", complex_points(dg, bs)}});
  for (const auto& [text, expected] : cases) {
    const std::vector<double> parts = found.at(text).values();
    REQUIRE(parts.size() == 2 * as.size());
    for (std::size_t i = 0; i < as.size(); ++i) {
      CAPTURE(text, i);
      const Complex wanted = expected(as[i], bs[i]);
      CHECK(std::abs(Complex(parts[2 * i], parts[2 * i + 1]) - wanted) <= 1e-14 * std::abs(wanted));
    }
  }
}

TEST_CASE("linear operators act on both parts of a complex field", "[complex]") {
  const Discretization dg(test::rough_box(2, 3), 2, GENERATE(from_range(test::backends())));
  const Expr u = input("u"), i = complex(0, 1);
  const auto rate = [&](const Expr& wall) {
    return keep(grad(u), "g")[1] + lift(jump(u, {{"default", {{"u", wall - u}}}})) + integral(u) +
           sum(0 * u + wall);
  };
  const Field a = test::noise(dg, {}, 1), b = test::noise(dg, {}, 2);
  const Field z = dg.interpolate(input("a") + i * input("b"), {{"a", a}, {"b", b}});
  const Expr whole = rate(2 + 3 * i);
  const Fields found = bind({{"re", real(whole)}, {"im", imag(whole)}, {"norm", norm(u)}}, dg)({{"u", z}});

  const Discretization host(dg.mesh(), 2, test::on_host());
  const Fields real_part{{"u", host.project(a)}}, imaginary_part{{"u", host.project(b)}};
  CHECK(test::distance(found.at("re").values(), host.evaluate(rate(2), real_part).values()) < 1e-11);
  CHECK(test::distance(found.at("im").values(), host.evaluate(rate(3), imaginary_part).values()) < 1e-11);
  CHECK(found.at("norm").value() == Approx(std::hypot(host.evaluate(norm(u), real_part).value(),
                                                      host.evaluate(norm(u), imaginary_part).value()))
                                        .epsilon(1e-13));
}

TEST_CASE("a complex literal does not widen its partner, and complex mistakes are named", "[complex]") {
  const Discretization dg(box_mesh({.cells = {1, 1}}), 1, test::on_host(DType::Float32));
  CHECK(dg.evaluate(x() * complex(0, 1)).type().dtype == DType::Complex64);
  CHECK(dg.evaluate(complex(1, 2) / 2).values() == std::vector{0.5, 1.0});
  CHECK(dg.evaluate(abs(complex(x(), y()))).type().dtype == DType::Float32);
  CHECK_THROWS_WITH(dg.evaluate(erf(complex(x(), 1))), says("erf takes no complex numbers"));
  CHECK_THROWS_WITH(dg.evaluate(complex(complex(0, 1), 1)), says("needs real numbers"));
  CHECK_THROWS_WITH(
      dg.evaluate(jump(input("u"), {{"default", {{"u", complex(0, 1)}}}}), {{"u", test::noise(dg)}}),
      says("the boundary state of 'u' is complex"));
}

TEST_CASE("complex functions take the upper side of their cut, and zero has no negative power", "[complex]") {
  const Discretization dg(box_mesh({.cells = {1, 1}}), 1, test::on_host());
  const auto at = [&](const char* text, Complex z) {
    const std::vector<double> parts = dg.evaluate(parse(text), {{"a", complex_points(dg, {z})}}).values();
    return Complex(parts[0], parts[1]);
  };
  for (const double zero : {0.0, -0.0}) {
    CHECK(at("log(a)", {-1, zero}) == Complex(0, std::numbers::pi));
    CHECK(at("sqrt(a)", {-4, zero}) == Complex(0, 2));
    CHECK(std::abs(at("a^0.5", {-4, zero}) - Complex(0, 2)) < 1e-15);
  }
  CHECK(at("a^1.5", 0) == 0.0);
  CHECK(at("a^a", 0) == 1.0);
  for (const char* text : {"a^-1", "a^-1.5", "a^-100"}) CHECK(!std::isfinite(std::abs(at(text, 0))));
}

TEST_CASE("a complex field changes its order and precision with both parts", "[complex]") {
  const Discretization coarse(test::rough_box(2, 2), 2, test::on_host());
  const Discretization fine(coarse.mesh(), 3, test::on_host(DType::Float32));
  const Expr z = stack({complex(x() * x(), y()), complex(1, x() * y())});
  const Field projected = fine.project(coarse.interpolate(z));
  CHECK(projected.type().dtype == DType::Complex64);
  CHECK(test::distance(projected.values(), fine.interpolate(z).values()) < 1e-6);
}

TEST_CASE("real fields refuse complex values", "[complex]") {
  const Discretization dg(box_mesh({.cells = {1, 1}}), 1, test::on_host());
  const Expr u = input("u");
  const Operator decay{{"u", -u}}, rotation{{"u", complex(0, 1) * u + 1}};
  State state(dg, {{"u", 1}});
  const auto step = [&](const Method& method, const Operator& rates) {
    Stepper(method, rates, 0.1).advance(state, 0.1);
  };
  CHECK_THROWS_WITH(step(rk4(), rotation), says("the rate of 'u' must be real"));
  CHECK_THROWS_WITH(step(rk4().after_stage(rotation), decay), says("after_stage of 'u' must be real"));
  CHECK_THROWS_WITH(step(ark3(rotation), decay), says("implicit rate of 'u' must be real"));
  CHECK_THROWS_WITH(step(rk4(), {{"u", lift(jump(u, {{"default", {{"u", complex(0, 1)}}}}))}}),
                    says("the boundary state of 'u' is complex"));
  CHECK_THROWS_WITH(solve_steady(rotation, state), says("the rate of 'u' must be real"));

  step(rk4(), {{"u", imag(exp(complex(0, pi() / 2)))}});
  CHECK(state.evaluate({{"z", integral(complex(0, u))}}).at("z").values()[1] == Approx(1.1));
}
