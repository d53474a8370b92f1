#include <opflow/core/expr/evaluator.hpp>

#include <cmath>
#include <numbers>

#include <opflow/core/expr/op.hpp>
#include <opflow/core/expr/parser.hpp>

#include "support/catch.hpp"

using namespace opflow;

TEST_CASE("a formula of numbers has its value") {
  const auto [text, value] = GENERATE(table<std::string, double>({
      {"-2^1", -2},
      {"1 - 3", -2},
      {"3 / 2", 1.5},
      {"2^-1", 0.5},
      {"-7 // 2", -4},
      {"-7 % 2", 1},
      {"sqrt(4) * pi", 2 * std::numbers::pi},
      {"floor(3) + ceil(0.5)", 4},
      {"2^62 * 4", 0x1p64},
      {"(1 < 2) + (not true)", 1},
      {"where(1 > 2 or isnan(3), 4, -5)", -5},
      {"real(2) + imag(3)", 2},
      {"cast(-2.7, 'int32')", -2},
      {"annotate(2, []) * 3", 6},
      {"-1 / 0", -HUGE_VAL},
  }));
  CAPTURE(text);
  CHECK(constant_value(parse(text)) == value);
}

TEST_CASE("what is no real formula of numbers has no value") {
  const std::string text =
      GENERATE("0 * u", "x", "order()", "1 < 2", "complex(1, 2)", "[1, 2]", "cast(1, 'uint8') - 2");
  CAPTURE(text);
  CHECK(!constant_value(parse(text)));
}

TEST_CASE("whole numbers are exact") {
  CHECK(constant_integer(parse("2^60 + 1")) == (std::int64_t{1} << 60) + 1);
  CHECK(constant_integer(parse("sqrt(4)")) == 2);
  for (const char* text : {"3 / 2", "2^63", "1 // 0", "nan()"}) CHECK(!constant_integer(parse(text)));
}

TEST_CASE("a formula stands for its value wherever a whole number is written") {
  CHECK(parse("u[3 - 2]") == parse("u[1]"));
  CHECK(parse("identity(sqrt(4))") == parse("identity(2)"));
  CHECK(parse("on_quadrature(u, 2 * 3)") == parse("on_quadrature(u, 6)"));
  CHECK(parse("keep(u, 'u', -2^1)") == parse("keep(u, 'u', -2)"));
  CHECK(parse("limiter_factor(u, 0, 8 / 2)") == parse("limiter_factor(u, 0, 4)"));
  CHECK_THROWS_WITH(parse("on_quadrature(u, 3 / 2)"), says("'3 / 2' cannot be the degree"));
  CHECK_THROWS_WITH(parse("limiter_factor(u, 0, 3 / 2)"), says("'3 / 2' is not the degree"));
}

TEST_CASE("a formula is checked as its value is") {
  const auto [before, after] = GENERATE(table<std::string, std::string>({
      {"modal_filter(u, ", ")"},
      {"exponential_filter(u, ", ", 8)"},
      {"exponential_filter(u, 1, ", ")"},
      {"exponential_filter(u, 1, 8, ", ")"},
      {"project_to_order(u, ", ")"},
      {"artificial_viscosity(s, c, ", ")"},
      {"artificial_viscosity(s, c, 1, ", ")"},
      {"limiter_factor(u, ", ")"},
  }));
  CAPTURE(before);
  for (const std::string minus_two : {"-2", "-2^1", "1 - 3", "-sqrt(4)", "min(0, -4 / 2)"})
    CHECK_THROWS_WITH(parse(before + minus_two + after), says("is -2"));
  CHECK_NOTHROW(parse(before + "sqrt(4) - 1" + after));
  CHECK_THROWS_WITH(parse("project_to_order(u, 3 / 2)"), says("is 1.5"));
}

TEST_CASE("a real function is as linear as its row says, and no more") {
  for (const Function f : all_functions()) {
    if (properties(f).change.empty() || f == Function::Where) continue;
    CAPTURE(name(f));
    const auto at = [&](double a, double b) {
      const std::vector<Expr> both{a, b};
      return *constant_value(Expr(Op::Pointwise, {both.begin(), both.begin() + arity(f)}, f, {}));
    };
    const auto agree = [](double a, double b) { return std::abs(a - b) < 1e-13; };
    bool in_first = true, in_second = true, jointly = true;
    // Signs that differ show kinks, and fractions show steps.
    for (const double p : {0.7, -1.6, 2.45})
      for (const double q : {0.28, -0.23}) {
        in_first &= agree(at(p, 0.3) + at(q, 0.3), at(p + q, 0.3));
        in_second &= agree(at(0.3, p) + at(0.3, q), at(0.3, p + q));
        jointly &= agree(at(p, -0.1) + at(q, 0.8), at(p + q, 0.7));
      }
    using enum Linearity;
    CHECK(properties(f).linearity == (jointly     ? Joint
                                      : !in_first ? Nonlinear
                                      : in_second ? InEach
                                                  : InFirst));
  }
}
