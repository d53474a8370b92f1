// Numbers whose dtype nobody has asked for do not overflow.
#include <opflow/core/expr/language.hpp>

#include "running.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// For i = n - 1 alone.
LoopKernel at_last(std::string_view statements) { return {"{[i]: n - 1 <= i < n}", statements}; }

}  // namespace

TEST_CASE("arithmetic on indices, parameters and whole numbers has room") {
  constexpr double i = 99'999;
  const auto [text, expected] = GENERATE(table<std::string, double>({
      {"b = i*i*h + m", i * i / 2 + 1e5},
      {"b = m*i*h", 1e5 * i / 2},
      {"b = m*m*h + n", 5e9 + 1e5},
      {"b = h*i^4 + m", i * i * i * i / 2},
      {"b = h*(i*n*m*i*i)", 1e10 * i * i * i / 2},
      {"let k = i + 1; b = k*k*h + m", 5e9 + 1e5},
      {"b = (i*i) % m + h", 1.5},
      {"b = where(i*i > 20000*m, h, 0)", 0.5},
      {"b = dot([i, m], [i, m])*h", (i * i + 1e10) / 2},
  }));
  CAPTURE(text);
  const Operands numbers{{"m", 100'000}, {"h", 0.5}};
  CHECK(run(at_last(text).fix({{"n", 100'000}}), numbers)[0] == Approx(expected).epsilon(1e-14));
  Operands with_length = numbers;
  with_length.emplace("n", 100'000);
  CHECK(run(at_last(text), with_length)[0] == Approx(expected).epsilon(1e-14));
}

TEST_CASE("wide indices change the dtypes of integer results alone, on any device") {
  const LoopKernel kernel = over_i("x[i] = i*i*h; k[i] = i*i").split("i", 4, Group0, Vector);
  for (const Device& device : all_devices()) {
    const Array h = Array(std::vector{0.5F}, device)[0];
    const ByName<Array> large = kernel({{"n", 50'000}, {"h", h}});
    CHECK(large["x"][-1].value<float>() == 49'999.0F * 49'999 / 2);
    CHECK(large["k"][-1].value<std::int64_t>() == 49'999LL * 49'999);
  }
  CHECK(kernel({{"n", 40'000}, {"h", 0.5}}, usual())["k"].dtype() == DType::Int32);
  CHECK(run(at_last("b: int32; b = i*i"), {{"n", 65'537}}) == Reals{0});
}

TEST_CASE("running sums, products and counts have room") {
  const Operands bytes{{"a", array_of<std::uint8_t>({200, 200})}};
  CHECK(run(over_i("let s = 0; s += a[i]; b[i] = s"), bytes) == Reals{200, 400});
  CHECK(run(over_i("b = sum(i, a[i]*a[i])"), bytes) == Reals{80'000});
  CHECK(run(over_i("b[i] = where(i > 0, b[i - 1], 0) + a[i]"), bytes) == Reals{200, 400});
  CHECK(run(over_i("let k = 0; k += 1 + 0*i; b = k*k*k*0.5"), {{"n", 2000}}) == Reals{4e9});
  CHECK(run(over_i("let k = 0; for i; k += 1; end; b = k*k*k*0.5"), {{"n", 2000}}) == Reals{4e9});
  CHECK(run(over_i("b = product(i, i + 1)"), {{"n", 25}})[0] == Approx(std::tgamma(26)).epsilon(1e-14));
  CHECK(over_i("b[i] = a[i]; b[i] += a[i]")(bytes)["b"].dtype() == DType::UInt8);

  // Bernstein's hash, which is meant to wrap.
  const std::vector<std::uint32_t> letters{104, 97, 115, 104, 101, 115};
  const Array hash = over_i("let h = cast(5381, uint32); h = 33*h + a[i]; b = h")({{"a", array_of(letters)}});
  CHECK(hash.value<std::uint32_t>() ==
        std::accumulate(letters.begin(), letters.end(), 5381U, [](auto h, auto c) { return 33 * h + c; }));
}

TEST_CASE("a long float32 sum does not lose its terms") {
  const Array tenth = array_of<float>({0.1F}).view({70'000}, {0}, 0);
  CHECK(over_i("b = sum(i, a[i])")({{"a", tenth}})["b"].value<float>() == 7000);
}

TEST_CASE("an operator refuses a result that its mesh may overflow") {
  const Discretization dg(box_mesh({.cells = {1400}}), 1, on_host());
  const auto cubes = [&](const std::string& declaration) {
    const LoopKernel kernel("{[e]: 0 <= e < n}", declaration + "b[e] = where(a[e] > 0, e*e*e, 0)");
    return dg.evaluate(call(kernel, {{"a", element_volume()}})).values().back();
  };
  CHECK_THROWS_WITH(cubes(""), says("'b' may overflow int32") && says("'b: int64'"));
  CHECK(cubes("b: int64; ") == 1399.0 * 1399 * 1399);
}
