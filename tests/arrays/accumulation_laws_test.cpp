// A reduction or a scan gives what a plain loop in wide numbers would, or is refused.
#include <cmath>

#include <opflow/arrays/reduction.hpp>
#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/bind.hpp>

#include "setups.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

template <class T>
Operands host_x(const std::vector<T>& values) {
  return {{"x", Array(values, Device::find("host"))}};
}

double as_real(const Array& result) { return result.copy(DType::Float64).value<double>(); }

}  // namespace

TEST_CASE("sums and products of narrow integers do not wrap, in the map or in the combine") {
  const Operands bytes = host_x<std::uint8_t>({200, 200});
  CHECK(as_real(Reduction("x", "a + b", 0)(bytes)) == 400);
  CHECK(as_real(Reduction("x", "a * b", 1)(bytes)) == 40'000);
  CHECK(as_real(Reduction("x * x", "a + b", 0)(bytes)) == 80'000);
  CHECK(as_real(Reduction("x * x", "max(a, b)", 0)(bytes)) == 40'000);
  CHECK(as_real(Reduction("x * x / 2", "a + b", 0)(bytes)) == 40'000);
  CHECK(as_real(Reduction("x", "a + b", 0)(host_x<int>({INT32_MAX, INT32_MAX}))) == 2.0 * INT32_MAX);
  CHECK(as_real(Reduction("x", "a + b", 0)(host_x<std::uint32_t>({UINT32_MAX, 1}))) == 0x1p32);
  CHECK(Scan("x", "a + b")(bytes)["value"].values<int>() == std::vector{200, 400});
  CHECK(as_real(Reduction("index^4 * 0.5", "a + b", 0)(
            {}, {.over = {100'000, 100'001}, .into = Array(DType::Float64, {}, Device::find("host"))})) ==
        5e19);

  CHECK(Reduction("x", "max(a, b)", 0)(bytes)["value"].dtype() == DType::UInt8);
  CHECK(as_real(Reduction({{"value", "x", "a + b", 0, DType::UInt8}})(bytes)) == 400 - 256);
}

TEST_CASE("a total that was given room is read as any type that holds it") {
  const Array total = Reduction("-x", "a + b", 0)(host_x<std::int8_t>({100, 100}));
  CHECK(total.value<int>() == -200);
  CHECK(total.value<float>() == -200);
  CHECK_THROWS_AS(total.value<std::int8_t>(), InputError);
  CHECK_THROWS_AS(total.value<std::uint64_t>(), InputError);
  CHECK_THROWS_AS(Reduction("x", "a + b", 0)(host_x<int>({1 << 24, 1}))["value"].value<float>(), InputError);
}

TEST_CASE("a neutral element never takes the place of data", "[oclgrind]") {
  const Reduction greatest("x", "max(a, b)", 0), least("-x", "min(a, b)", 1),
      argmax({{"top", "x", "max(a.top, b.top)", 0}, {"at", "index", "where(b.top > a.top, b.at, a.at)", -1}});
  std::vector<double> values = whole_numbers<double>(17'000, -99, -3);
  values[16'500] = -2;
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const Operands x{{"x", Array(values, device)}}, two{{"x", Array(std::vector{-1.0, -2.0}, device)}};
    CHECK(as_real(greatest(two, {.mapping = mapping})) == -1);
    CHECK(as_real(greatest(x, {.over = {0, 0}, .mapping = mapping})) == 0);
    CHECK(as_real(least(x, {.mapping = mapping})) == 2);
    CHECK(as_real(argmax(x, {.mapping = mapping})["at"]) == 16'500);
    CHECK(
        Scan("x", "max(a, b)", 0, {.exclusive = true})(two, {.mapping = mapping})["value"].values<double>() ==
        std::vector<double>{0, -1});
  }
  CHECK(as_real(Reduction("x", "hypot(a, b)", 0)(host_x<double>({-3}))) == 3);
}

TEST_CASE("an operator that is not associative is refused") {
  CHECK_THROWS_WITH(Reduction("x", "a + b * b", 0)(host_x(std::vector(10'000, 2.0))),
                    says("accumulation_laws_test.cpp:") && says("not associative") && says("in the map"));
  for (const char* combine :
       {"a + b * b", "a - b", "(a + b) / 2", "0.999999 * a + b", "a + 1", "2 * a + b"}) {
    CAPTURE(combine);
    CHECK_THROWS_WITH(Scan("x", combine)(host_x<float>({1, 2, 3})), says("not associative"));
    CHECK_THROWS_WITH(Scan("x", combine)(host_x<int>({1, 2, 3})), says("not associative"));
  }
  CHECK_THROWS_WITH(Scan({{"n", 1, "a.n + b.n"}, {"mean", "x", "a.mean + (b.mean - a.mean) / (a.n + 1)"}})(
                        host_x<double>({1, 2, 3})),
                    says("the combine of 'mean' is not associative"));
}

TEST_CASE("an operator that is associative only for some data takes its entries in order", "[oclgrind]") {
  const std::vector<int> values = whole_numbers<int>(5000, -50, 50);
  const auto [combine, step] = GENERATE(table<const char*, int (*)(int, int)>({
      {"a + abs(b)", [](int a, int b) { return a + std::abs(b); }},
      {"max(a + b, 0)", [](int a, int b) { return std::max(a + b, 0); }},
      {"min(a + b, 255)", [](int a, int b) { return std::min(a + b, 255); }},
  }));
  CAPTURE(combine);
  std::vector<int> expected(values.size());
  std::inclusive_scan(values.begin(), values.end(), expected.begin(), step, 0);
  for (const Device& device : quick_devices()) {
    const Operands x{{"x", Array(values, device)}};
    CHECK(as_real(Reduction("x", combine, 0)(x)) == expected.back());
    CHECK(Scan("x", combine, 0)(x)["value"].values<int>() == expected);
  }
}

TEST_CASE("sums by key run, though they are associative only where equal keys stand together") {
  const Scan by_key(
      {{"key", "x // 10", "b.key"}, {"sum", "x", "where(a.key == b.key, a.sum + b.sum, b.sum)"}});
  CHECK(by_key(host_x<int>({1, 2, 11, 12, 3}))["sum"].values<int>() == std::vector{1, 3, 11, 23, 3});
}

TEST_CASE("operators that are associative but for rounding run in tiles") {
  using Members = std::vector<Accumulation::Member>;
  const std::string n = "(a.n + b.n)", d = "(b.mean - a.mean)", s = "(a.hi + b.hi)";
  const Members members = GENERATE_COPY(
      Members{{"v", "x / 3", "a + b", 0}}, Members{{"v", "x", "a + b - a * b", 0}},
      Members{{"v", "x", "sqrt(a * a + b * b)", 0}}, Members{{"v", "x", "log(exp(a) + exp(b))", "-inf()"}},
      Members{{"v", "x", "(a + b) / (1 + a * b)", 0}}, Members{{"v", "cast(x, int32)", "(a * b) % 1009", 1}},
      Members{{"v", "exp(complex(0, x))", "a * b", 1}},
      Members{{"v", "[[x, 1], [1, 0]]", "dot(a, b)", "identity(2)"}},
      Members{{"m", "x / 7", "a.m * b.m", 1}, {"c", "sin(x)", "a.c * b.m + b.c", 0}},
      Members{{"sum", "x", "a.sum + b.sum", 0},
              {"top", "x", "max(a.top, a.sum + b.top)", "-inf()"},
              {"at", "index", "where(a.sum + b.top > a.top, b.at, a.at)", -1}},
      Members{{"hi", "1 / x", s, 0},
              {"lo", "0 * x",
               "a.lo + b.lo + (a.hi - (" + s + " - (" + s + " - a.hi))) + (b.hi - (" + s + " - a.hi))", 0}},
      Members{{"n", 1, n, 0},
              {"mean", "x", "a.mean + " + d + " * b.n / max(" + n + ", 1)", 0},
              {"m2", "0 * x", "a.m2 + b.m2 + " + d + "^2 * a.n * b.n / max(" + n + ", 1)", 0}});
  CAPTURE(std::get<std::string>(members.back().combine));
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const Discretization dg(box_mesh({.cells = {1}}), 1,
                            {.device = Device::find("host"), .precision = dtype});
    const Operator op{{"r", call(Reduction(members), {{"x", input("u")}})[members.back().name]}};
    CHECK_THAT(bind(op, dg).explain({{"u", dg.interpolate(x())}}).instructions, says("in tiles of"));
  }
}
