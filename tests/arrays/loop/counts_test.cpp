#include "running.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using enum Counts::Pattern;
constexpr auto kLoad = Counts::Access::Kind::Load, kStore = Counts::Access::Kind::Store;

}  // namespace

TEST_CASE("operations are counted by dtype, as functions of the parameters") {
  const LoopKernel kernel("{[i,j,k]: 0<=i<n and 0<=j<m and 0<=k<l}",
                          "c[i,j] = sum(k, a[i,k]*b[k,j]); r[i] = sqrt(w[i])/3");
  const Counts counts =
      kernel.split("i", 16, Group0, Local0).counts({{"a", DType::Float32}, {"b", DType::Float32}});
  CHECK(counts.operations.size() == 4);
  CHECK(counts.operations.at({"*", DType::Float32}).formula == "l*m*n");
  CHECK(counts.operations.at({"+", DType::Float32}).formula == "l*m*n");
  CHECK(counts.operations.at({"sqrt", DType::Float64}).formula == "n");
  CHECK(counts.flops({{"n", 100000}, {"m", 200000}, {"l", 3}}) == 2 * 6e10 + 2e5);
  CHECK(counts.flops({{"n", 5}, {"m", -1}, {"l", 3}}) == 10);
  CHECK_THAT(to_string(counts), says("float64 /: n\n"));
  CHECK_THROWS_WITH(counts.flops({{"n", 1}}), says("needs the parameter"));
}

TEST_CASE("counts are exact on any domain") {
  const auto stores = [](const char* domain) {
    return LoopKernel(domain, "b = i + j").counts().accesses.at({kStore, DType::Int32, Uniform});
  };
  const Counts::Count triangle = stores("{[i,j]: 0<=j<=i<n}");
  CHECK(triangle.formula == "0.5*n^2 + 0.5*n");
  for (int n = -1; n < 12; ++n) {
    int lower = 0, band = 0, checkered = 0, wedge = 0;
    for (int i = 0; i < n; ++i)
      for (int j = 0; j < n; ++j) {
        lower += j <= i;
        band += std::abs(i - j) <= 2;
        checkered += (i + j) % 3 == 0;
        wedge += 2 * j <= i || i == 1;
      }
    static const Counts::Count bands = stores("{[i,j]: 0<=i,j<n and -2 <= i - j <= 2}"),
                               checks = stores("{[i,j]: 0<=i,j<n and (i + j) mod 3 = 0}"),
                               wedges = stores("{[i,j]: 0<=i,j<n and (2j <= i or i = 1)}");
    CHECK(triangle.at({{"n", n}}) == lower);
    CHECK(bands.at({{"n", n}}) == band);
    CHECK(checks.at({{"n", n}}) == checkered);
    CHECK(wedges.at({{"n", n}}) == wedge);
  }
}

TEST_CASE("global accesses are uniform, consecutive or scattered across work-items") {
  const LoopKernel kernel =
      LoopKernel("{[i,j]: 0<=i,j<n}", "at: int32; let t = s*a[i,j]; b[i,j] = t + a[j,i] + w[i] + w[at[j]]")
          .tag("i", Group1)
          .split("j", 32, Group0, Local0);
  const Counts counts = kernel.counts();
  std::map<Counts::Access, std::string> formulas;
  for (const auto& [access, count] : counts.accesses) formulas[access] = count.formula;
  const std::map<Counts::Access, std::string> expected{{{kLoad, DType::Float64, Uniform}, "n^2"},
                                                       {{kLoad, DType::Float64, Consecutive}, "n^2"},
                                                       {{kLoad, DType::Float64, Scattered}, "2*n^2"},
                                                       {{kLoad, DType::Int32, Consecutive}, "n^2"},
                                                       {{kStore, DType::Float64, Consecutive}, "n^2"}};
  CHECK(formulas == expected);
  CHECK(counts.bytes({{"n", 10}, {"w.extent0", 10}}) == 100 * (5 * 8 + 4));
}

TEST_CASE("a prefetch divides the loads by the size of its tile") {
  const LoopKernel kernel = LoopKernel("{[i,j,k]: 0<=i,j,k<n}", "c[i,j] = sum(k, a[i,k]*b[k,j])")
                                .split("i", 16, Group1, Local1)
                                .split("j", 16, Group0, Local0)
                                .split("k", 16)
                                .prefetch("a", {"k_inner"})
                                .prefetch("b", {"k_inner"});
  const Counts::Count loads = kernel.counts().accesses.at({kLoad, DType::Float64, Consecutive});
  CHECK(loads.at({{"n", 4096}}) == 2 * 4096.0 * 4096 * 256);
  CHECK(loads.formula == "2*((n + 15) // 16)*n^2");
  CHECK(loads.at({{"n", 17}}) == 2 * 17 * 17 * 2);
  // Tiles of 4 with a ghost on each side, within an array of 10.
  const LoopKernel ghosts =
      LoopKernel("{[i]: 1<=i<n-1}", "b[i] = a[i-1] + a[i+1]").split("i", 4, Group0, Local0).prefetch("a");
  CHECK(ghosts.counts().accesses.at({kLoad, DType::Float64, Consecutive}).at({{"n", 10}}) == 5 + 6 + 3);
}
