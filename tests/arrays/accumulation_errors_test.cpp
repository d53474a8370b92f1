#include <opflow/arrays/reduction.hpp>
#include <opflow/core/base/error.hpp>

#include "setups.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("a faulty definition is refused where it is written") {
  CHECK_THROWS_WITH(Scan("x", "a + b", {}, {.exclusive = true}),
                    says("accumulation_errors_test.cpp:") && says("the first result of an exclusive scan"));
  CHECK_THROWS_WITH(Reduction({{"top", "x", "max(a, b)"}}), says("'top' has no neutral element"));
  CHECK_THROWS_WITH(Reduction(std::vector<Accumulation::Member>{}), says("has no members"));
  CHECK_THROWS_WITH(Reduction({{"a b", "x", "a", 0}}), says("cannot be called 'a b'"));
  CHECK_THROWS_WITH(Reduction({{"v", "x", "a.v", 0}, {"v", "x", "a.v", 0}}), says("cannot be called 'v'"));
  CHECK_THROWS_WITH(Reduction("x +", "a + b", 0), says("map of 'value'"));
  CHECK_THROWS_WITH(Reduction("x", "a + x", 0), says("uses 'x', but it sees only the two values"));
  CHECK_THROWS_WITH(Reduction({{"low", "x", "min(a.low, b.lwo)", 0}, {"high", "x", "a.high", 0}}),
                    says("'b.low'"));
  CHECK_THROWS_WITH(Reduction("x", "min(a, b)", "inf"), says("infinity is inf()"));
}

TEST_CASE("types that do not fit are refused before any launch") {
  const Device host = Device::find("host");
  const Array reals(DType::Float64, {6}, host), whole(DType::Int32, {}, host);
  const Operands x{{"x", reals}};
  CHECK_THROWS_WITH(sum(reals, {.into = whole}), says("sum: 'value' is of int32, but its map gives float64"));
  CHECK_THROWS_WITH(dot(reals, reals, {.into = whole}), says("its map gives float64"));
  CHECK_THROWS_WITH(Reduction({{"n", 1, "(a + b) / 2", 0, DType::Int32}})(x),
                    says("its combine gives float64"));
  CHECK_THROWS_WITH(Reduction("x", "[a, b]", 0)(x), says("but its combine has [2]"));
  CHECK_THROWS_WITH(Reduction("[x, x]", "a + b", "[0, 0, 0]")(x), says("its neutral element has [3]"));
  CHECK_THROWS_WITH(Scan("x", "a + b", 0, {.segment_starts = "[x, x] > 0"})(x),
                    says("one bool for each entry"));
  CHECK_THROWS_WITH(Reduction("div(grad(x))", "a + b", 0)(x), says("needs a mesh"));
  CHECK_THROWS_AS(Reduction("x", "a and b", true)(x), TypeError);
  CHECK_THROWS_WITH(minimum(reals.copy(DType::Complex128)), says("complex numbers have no order"));
}

TEST_CASE("a neutral element is refused if it is wrong for all data") {
  const Operands x{{"x", Array(std::vector{1.0, 2.0, 4.0}, Device::find("host"))}};
  CHECK_THROWS_WITH(Reduction("x", "a + b", 10)(x),
                    says("accumulation_errors_test.cpp:") && says("10 is not a neutral element of 'value'"));
  for (const auto& [combine, neutral] :
       {std::pair("a * b", "0"), std::pair("a * b", "2"), std::pair("a - b", "0"),
        std::pair("max(a, b)", "inf()"), std::pair("a", "0")})
    CHECK_THROWS_WITH(Scan("x", combine, neutral, {.segment_starts = "x > 3"})(x),
                      says("not a neutral element"));
  CHECK_THROWS_WITH(Reduction({{"n", 1, "a.n + b.n", 0}, {"p", "x", "a.p * b.p", 0}})(x),
                    says("element of 'p'"));

  const auto value = [&](const Reduction& reduction) { return reduction(x)["value"].value<double>(); };
  CHECK(value({"x", "max(a, b)", 0}) == 4);
  CHECK(value({"x", "min(a, b)", 1e300}) == 1);
  CHECK(value({"x", "sqrt(a * a + b * b)", 0}) == Approx(std::sqrt(21)));
  CHECK(value(Reduction({{"none", "x != x", "a.none and b.none", true},
                         {"value", "x", "where(b.none, a.value, b.value)", 0}})) == 4);
}

TEST_CASE("arguments and outputs that do not fit are refused") {
  const Device host = Device::find("host");
  const Array a(DType::Float64, {6}, host);
  const Reduction total("rho", "a + b", 0),
      ends({{"low", "x", "min(a.low, b.low)", "inf()"}, {"high", "x", "max(a.high, b.high)", "-inf()"}});
  CHECK_THROWS_WITH(total({{"roh", a}}),
                    says("uses 'rho', which is not among its arguments") && says("'roh'"));
  CHECK_THROWS_WITH(total({{"rho", a}, {"index", a}}), says("'index' is the position"));
  CHECK_THROWS_WITH(total({{"rho", 1.0}}), says("the length is unknown"));
  CHECK_THROWS_WITH(total({{"rho", 1.0}}, {.over = {0, INT64_MAX}, .into = a[0]}),
                    says("more than 2^31 work-groups"));
  CHECK_THROWS_WITH(dot(a, a.slice(0, {1})), says("'x' has its entries at [6] places, but 'y' at [5]"));
  CHECK_THROWS_WITH(Reduction("annotate(v, [4])", "a + b", 0)({{"v", a}}),
                    says("is used with the shape [4]"));
  CHECK_THROWS_WITH(sum(a, {.over = {.step = 0}}), says("step is 0"));
  CHECK_THROWS_WITH(sum(a, {.mapping = "tile"}), says("no mapping 'tile'"));

  CHECK_THROWS_WITH(sum(a, {.into = a}), says("with the extents [6], but the result is of float64 with []"));
  CHECK_THROWS_WITH(any(a, {.into = a[0]}), says("the result is of bool"));
  CHECK_THROWS_WITH(cumulative_sum(a, {.into = a.view({6}, {0}, 0)}), says("may have an entry twice"));
  CHECK_THROWS_WITH(ends({{"x", a}}, {.into = a[0]}), says("an output has no name"));
  CHECK_THROWS_WITH(ends({{"x", a}}, {.into = {{"hihg", a[0]}}}), says("no member 'hihg'"));
  CHECK_THROWS_WITH(ends({{"x", a}}, {.into = {{"low", a[0]}, {"high", a[0]}}}), says("are one"));
  CHECK_THROWS_WITH(ends({{"x", a}})["lo"], says("no result 'lo'"));
  CHECK_THROWS_WITH(Array(ends({{"x", a}})), says("2 results, not one"));

  CHECK_THROWS_WITH(sum(a, {.subset = Array(std::vector{0, 6}, host)}),
                    says("position 6, but there are 6 entries"));
  CHECK_THROWS_WITH(sum(a, {.subset = Array(std::vector{-1, 2}, host)}), says("position -1"));
  CHECK_THROWS_WITH(sum(a, {.subset = a}), says("the subset is of float64"));
  if (all_devices().size() > 1) CHECK_THROWS_WITH(dot(a, Array(DType::Float64, {6})), says("'y' is on "));
}
