#include <opflow/arrays/kernel_comparison.hpp>

#include "setups.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

LoopKernel on_matrix(std::string_view statements) {
  return {"{[i,j]: 0 <= i < n and 0 <= j < m}", statements};
}

const LoopParameters kMatrixSize{{"n", 5}, {"m", 7}};

}  // namespace

TEST_CASE("a transformed kernel agrees with its plain form, on any strides and dtypes", "[oclgrind]") {
  const LoopKernel tiled = on_matrix("b[i,j] += s * a[j,i] + w[p[i]]; w: [n]")
                               .split("i", 4, LoopTag::Group1, LoopTag::Local1)
                               .split("j", 4, LoopTag::Group0, LoopTag::Local0)
                               .prefetch("a");
  for (const Device& device : quick_devices()) {
    CAPTURE(device.name());
    const KernelComparison found = compare_with_plain(
        tiled, kMatrixSize,
        {.device = device,
         .dtypes = {{"a", DType::Complex64}, {"b", DType::Complex128}, {"p", DType::Int16}},
         .strides = {{"a", {1, -9}}, {"b", {20, 2}}}});
    CHECK(found.agrees());
    CHECK((found.seconds > 0 && found.reference_seconds > 0 && found.flops > 0 && found.bytes > 0));
    CHECK_THAT(to_string(found), says("The results agree") && says("GB/s"));
  }
}

TEST_CASE("a comparison reports where results differ, and by what") {
  const Device host = Device::find("host");
  const Array a = Array(counting<double>(35), host).reshape({5, 7});
  const KernelComparison found =
      compare_with_plain(on_matrix("b[i,j] = where(i == 3 and j > 1, -1, a[i,j]); c[i,j] = j"), kMatrixSize,
                         {.device = host,
                          .strides = {{"b", {1, 6}}},
                          .given = {{"a", a}},
                          .reference = on_matrix("b[i,j] = a[i,j]; c[i,j] = j")});
  CHECK_FALSE(found.agrees());
  CHECK(found.differences.size() == 1);
  CHECK_THAT(to_string(found),
             says("'b' differs in 5 of its entries. The first, b[3, 2], is -1 and should be 23."));
}

TEST_CASE("a comparison allows rounding, but sees a lost store, a NaN and the last bit of an integer") {
  const auto agrees = [](std::string_view statements, std::string_view reference,
                         KernelComparisonOptions options = {}) {
    options.device = Device::find("host");
    options.reference = on_matrix(reference);
    return compare_with_plain(on_matrix(statements), kMatrixSize, options).agrees();
  };
  constexpr std::string_view kCopy = "b[i,j] = a[i,j]";
  CHECK(agrees("b[i,j] = a[i,j] + 3 - 3", kCopy));
  CHECK(agrees("b[i,j] = a[i,j] + 3 - 3", kCopy, {.dtypes = {{"a", DType::Float32}}}));
  CHECK_FALSE(agrees("b[i,j] = a[i,j] + 3 - 3", kCopy, {.tolerance = 0}));
  CHECK_FALSE(agrees("b[i,j] = a[i,j] + 1e-9", kCopy));
  CHECK_FALSE(agrees("b, a: [n, m]; if j > 0; b[i,j] = a[i,j]; end", kCopy));
  CHECK_FALSE(agrees("b[i,j] = sqrt(a[i,j] - 2)", kCopy));
  CHECK(agrees("b[i,j] = sqrt(a[i,j] - 2)", "b[i,j] = log(a[i,j] - 2)"));
  CHECK_FALSE(agrees("b[i,j] = a[i,j] + c + 1", "b[i,j] = a[i,j] + c",
                     {.dtypes = {{"a", DType::Int64}}, .given = {{"c", 1LL << 60}}}));
}

TEST_CASE("random integers differ even if some axis is short") {
  const KernelComparisonOptions options{.device = Device::find("host"),
                                        .dtypes = {{"a", DType::Int32}},
                                        .reference = on_matrix("b[i,j] = a[i,j]")};
  CHECK_FALSE(compare_with_plain(on_matrix("b[i,j] = 2*a[i,j]"), {{"n", 9}, {"m", 1}}, options).agrees());
}

TEST_CASE("a comparison takes extents from the arrays that it is given") {
  const Device host = Device::find("host");
  const LoopKernel gather = on_matrix("b[i,j] = table[at[i,j]]").tag("i", LoopTag::Group0);
  const KernelComparison found = compare_with_plain(gather, kMatrixSize,
                                                    {.device = host,
                                                     .dtypes = {{"at", DType::Int32}},
                                                     .given = {{"table", Array(counting<double>(3), host)}}});
  CHECK(found.agrees());
  CHECK(found.bytes == 35 * (4 + 8 + 8));
}

TEST_CASE("a comparison leaves given arrays as they are, and refuses options that fit no argument") {
  const Device host = Device::find("host");
  const LoopKernel doubling = on_matrix("a[i,j] *= 2").tag("i", LoopTag::Group0);
  const Array a = Array(counting(35), host).reshape({7, 5});
  CHECK(
      compare_with_plain(doubling, kMatrixSize, {.device = host, .given = {{"a", a.transposed()}}}).agrees());
  CHECK(a.values<int>() == counting(35));

  CHECK_THROWS_WITH(compare_with_plain(doubling, kMatrixSize, {.device = host, .strides = {{"aa", {7, 1}}}}),
                    says("no argument 'aa'"));
  CHECK_THROWS_WITH(compare_with_plain(doubling, kMatrixSize, {.device = host, .strides = {{"a", {1}}}}),
                    says("cannot have the strides [1]"));
  CHECK_THROWS_WITH(compare_with_plain(doubling, {{"n", 5}}, {.device = host}), says("'m'"));
}
