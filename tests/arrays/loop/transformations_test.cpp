#include "running.hpp"
#include "support/seeds.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

LoopKernel matrix_product() {
  return {"{[i,j,k]: 0<=i<n and 0<=j<m and 0<=k<l}", "c[i,j] = sum(k, a[i,k]*b[k,j])"};
}

LoopKernel tiled_product() {
  return matrix_product()
      .split("i", 8, Group1)
      .split("j", 8, Group0)
      .split("k", 4, Sequential, Unroll)
      .split("i_inner", 4, Unroll, Local1)
      .split("j_inner", 4, Unroll, Local0)
      .reorder({"k_outer", "k_inner", "i_inner_outer", "j_inner_outer"})
      .prefetch("a", {"k_inner"})
      .prefetch("b", {"k_inner"});
}

void check_product(const LoopKernel& kernel, int n, int m, int l, const Device& device) {
  const Reals a = small_numbers(n * l, 1), b = small_numbers(l * m, 2);
  Reals c(n * m);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < m; ++j)
      for (int k = 0; k < l; ++k) c[i * m + j] += a[i * l + k] * b[k * m + j];
  CHECK(run(kernel, {{"a", array_of(a, {n, l}, device)}, {"b", array_of(b, {l, m}, device)}}, "c") == c);
}

LoopKernel five_point_stencil() {
  return {"{[i,j]: 1<=i<n-1 and 1<=j<m-1}",
          "u, b: [n, m]; b[i,j] = u[i-1,j] + 2*u[i+1,j] + 3*u[i,j-1] + 4*u[i,j+1] + 5*u[i,j]"};
}

void check_stencil(const LoopKernel& kernel, int n, int m, const Device& device) {
  const Reals u = small_numbers(n * m);
  Reals b(n * m);
  for (int i = 1; i < n - 1; ++i)
    for (int j = 1, at = i * m + 1; j < m - 1; ++j, ++at)
      b[at] = u[at - m] + 2 * u[at + m] + 3 * u[at - 1] + 4 * u[at + 1] + 5 * u[at];
  CHECK(run(kernel, {{"u", array_of(u, {n, m}, device)}}) == b);
}

/// Splits, tags, reorders and prefetches at random. Only the `parallel` loops get parallel tags.
LoopKernel transformed_at_random(LoopKernel kernel, std::vector<std::string> loops,
                                 const std::string& parallel, const std::vector<std::string>& arrays,
                                 std::mt19937& random) {
  std::vector<LoopTag> groups{Group0, Group1, Sequential},
      short_ones{Local0, Local1, Vector, Unroll, Sequential};
  std::ranges::shuffle(groups, random);
  std::ranges::shuffle(short_ones, random);
  std::vector<std::string> outer, inner;
  for (const std::string& loop : loops) {
    const bool is_parallel = parallel.find(loop) != std::string::npos;
    const LoopTag first = is_parallel ? groups[outer.size()] : Sequential;
    const LoopTag second = is_parallel ? short_ones[outer.size()] : random() % 2 ? Unroll : Sequential;
    const bool splits = random() % 4 > 0;
    kernel = splits ? kernel.split(loop, static_cast<int>(1 + random() % 5), first, second)
                    : kernel.tag(loop, first);
    outer.push_back(splits ? loop + "_outer" : loop);
    if (splits) inner.push_back(loop + "_inner");
  }
  std::ranges::shuffle(outer, random);
  std::ranges::shuffle(inner, random);
  loops = outer;
  loops.insert(loops.end(), inner.begin(), inner.end());
  if (random() % 3 == 0) return random() % 2 ? kernel : kernel.simplify_indices();
  kernel = kernel.reorder(loops);
  for (const std::string& array : arrays)
    if (random() % 2) kernel = kernel.prefetch(array, inner);
  return kernel;
}

}  // namespace

TEST_CASE("a matrix product in register tiles is right at sizes that no tile divides") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel kernel = tiled_product();
  check_product(kernel, 11, 17, 9, device);
  check_product(kernel, 8, 8, 4, device);
  check_product(kernel, 1, 2, 3, device);
}

TEST_CASE("full tiles have no guards, and indices have 32 bits") {
  const std::string whole =
      tiled_product().assume("n mod 8 = 0 and m mod 8 = 0 and l mod 4 = 0 and n, m, l > 0").source();
  CHECK(occurrences(whole, "if (") == 0);
  CHECK(occurrences(whole, "barrier(") == 2);
  CHECK_THAT(whole, says("#pragma unroll 4") && says("double total_1_0[4];") && !says("long"));

  // At any size, the first version of the inner loops goes straight to its sum.
  const std::string any = tiled_product().source();
  const std::size_t start = any.find("for (int k_inner");
  CHECK_THAT(any.substr(start, any.find("multiply_add", start) - start), !says("if ("));
}

TEST_CASE("a stencil through local memory is right at sizes that no tile divides") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel kernel =
      five_point_stencil().split("i", 4, Group1, Local1).split("j", 8, Group0, Local0).prefetch("u");
  for (const auto& [n, m] : {std::pair(13, 27), {3, 3}, {2, 9}}) check_stencil(kernel, n, m, device);
  CHECK_THAT(kernel.source(), says("local double u_tile_1_0[60]"));
  CHECK(occurrences(kernel.source(), "barrier(") == 1);
}

TEST_CASE("a tile that is read down its columns is padded") {
  const LoopKernel kernel = LoopKernel("{[i,j]: 0<=i,j<n}", "b[i,j] = a[j,i]")
                                .split("i", 4, Group1, Local1)
                                .split("j", 4, Group0, Local0)
                                .prefetch("a");
  CHECK_THAT(kernel.source(), says("a_tile_1_0[20]"));
  CHECK(run(kernel, {{"a", ramp({6, 6})}}) == ramp({6, 6}).transposed().values<double>());
}

TEST_CASE("reads that lie far apart get a tile each") {
  const LoopKernel kernel = LoopKernel("{[i,j]: 0<=i,j<n}", "b[i] = sum(j, a[i] - a[j])")
                                .split("i", 4, Group0, Local0)
                                .split("j", 3)
                                .prefetch("a", {"j_inner"});
  CHECK_THAT(kernel.source(), says("a_tile_1_0[4]") && says("a_tile_2_0[3]"));
  CHECK(run(kernel, {{"a", ramp({5})}}) == Reals{-10, -5, 0, 5, 10});
}

TEST_CASE("chains of transformations keep what a kernel computes") {
  const int seed = GENERATE(range(0, seeds(12)));
  std::mt19937 random(seed);
  const auto size = [&] { return static_cast<int>(1 + random() % 11); };
  CAPTURE(seed);
  const LoopKernel product =
      transformed_at_random(matrix_product(), {"i", "j", "k"}, "ij", {"a", "b"}, random);
  INFO(to_string(product));
  for (int repeat = 0; repeat < 3; ++repeat) check_product(product, size(), size(), size(), usual());
  const LoopKernel stencil = transformed_at_random(five_point_stencil(), {"i", "j"}, "ij", {"u"}, random);
  INFO(to_string(stencil));
  for (int repeat = 0; repeat < 3; ++repeat) check_stencil(stencil, size(), size(), usual());

  const LoopKernel triangle(
      "{[i,j]: 0<=j<=i<n}",
      "b: [n, n]; let t = a[i] + 1; if j > 0 and a[j] > 0; let s = t*a[j]; else; s = j; end; b[i,j] = s");
  const LoopKernel mixed = transformed_at_random(triangle, {"i", "j"}, "ij", {"a"}, random);
  INFO(to_string(mixed));
  const int n = size();
  const Reals a = small_numbers(n, seed);
  Reals b(n * n);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j <= i; ++j) b[i * n + j] = j > 0 && a[j] > 0 ? (a[i] + 1) * a[j] : j;
  CHECK(run(mixed, {{"a", array_of(a)}}) == b);
}

TEST_CASE("a vector loop uses vectors, and scalars for the rest") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel kernel =
      over_i("a: [2*n]; let t = a[i + 1]*s + i; b[i] = where(t > 9, t, a[2*i]); c[2*i] = t")
          .split("i", 4, Group0, Vector);
  const auto results = kernel({{"a", ramp({14}, device)}, {"s", 2.0}});
  CHECK(results["b"].values<double>() == Reals{0, 2, 4, 11, 14, 17, 20});
  CHECK(results["c"].values<double>() == Reals{2, 0, 5, 0, 8, 0, 11, 0, 14, 0, 17, 0, 20});
  CHECK_THAT(kernel.source(), says("vload4") && says("double4"));
}

TEST_CASE("an axis is split in C or in Fortran order") {
  const LoopKernel kernel = over_i("b[i] = 2*a[i]").assume("n mod 3 = 0");
  const Array c = kernel.split_axis("b", 0, 3)({{"a", ramp({6})}})["b"];
  CHECK(c.extents() == Array::Extents{2, 3});
  CHECK(c.values<double>() == Reals{0, 2, 4, 6, 8, 10});
  const LoopKernel fortran = kernel.split_axis("a", 0, 3, AxisOrder::Fortran).split("i", 3, Group0, Local0);
  CHECK(run(fortran, {{"a", ramp({3, 2})}}) == Reals{0, 4, 8, 2, 6, 10});
  CHECK(run(fortran.plain(), {{"a", ramp({3, 2})}}) == Reals{0, 4, 8, 2, 6, 10});
  CHECK(run(over_i("b[i] = 1").split_axis("b", 0, 2), {{"n", 3}}) == Reals{1, 1, 1, 0});
}

TEST_CASE("indices are simplified under the domain") {
  const auto simplified = [](const std::string& subscript) {
    return to_string(
        LoopKernel("{[i,j]: 0<=i<n and 0<=j<4}", "b[i,j] = a[" + subscript + "]").simplify_indices());
  };
  CHECK_THAT(simplified("2*(i//2) + i%2"), says("= a[i]"));
  CHECK_THAT(simplified("(4*i + j)//4"), says("= a[i]"));
  CHECK_THAT(simplified("(4*i + j)%4"), says("= a[j]"));
  CHECK_THAT(simplified("max(i, -1)"), says("= a[i]"));
  CHECK_THAT(simplified("j%3"), !says("= a[j]"));
  CHECK_THAT(over_i("b[i] = a[2*(i//2) + i%2]").source(), says("a_0[i_0]"));
}

TEST_CASE("parameters are fixed or assumed, and each call checks them") {
  const LoopKernel kernel = over_i("b[i] = n*a[i]");
  const LoopKernel fixed = kernel.fix({{"n", 3}}).tag("i", Unroll);
  CHECK_THAT(to_string(fixed), !says("parameter"));
  CHECK(run(fixed, {{"a", ramp({3})}, {"n", 3}}) == Reals{0, 3, 6});
  CHECK(run(fixed, {{"a", array_of<std::int8_t>({0, 1, 100})}}) == Reals{0, 3, 300});
  CHECK_THROWS_WITH(run(fixed, {{"a", ramp({4})}}), says("has the extents [4], but the kernel needs [3]"));
  CHECK_THROWS_WITH(run(fixed, {{"a", ramp({3})}, {"n", 4}}), says("'n' is fixed to 3"));
  CHECK(run(kernel.assume("n <= 8").tag("i", Local0), {{"a", ramp({2})}}) == Reals{0, 2});
  CHECK_THROWS_WITH(run(kernel.assume("n mod 2 = 0"), {{"a", ramp({3})}}),
                    says("assumes n % 2 == 0, but it is called with n = 3"));
  CHECK_THROWS_WITH(kernel.assume("n > 4").fix({{"n", 3}}), says("contradicts the assumption"));
  CHECK_THROWS_WITH(kernel.assume("n > 4").assume("n < 4"), says("can never hold"));
}

TEST_CASE("an access that fix() makes affine is still checked") {
  const LoopKernel flat = over_i("b[i] = a[i*m]").fix({{"m", 3}});
  CHECK(run(flat, {{"a", ramp({4})}, {"n", 2}}) == Reals{0, 3});
  CHECK_THROWS_WITH(run(flat, {{"a", ramp({4})}, {"n", 3}}), says("'a[i * 3]' is out of bounds"));
  CHECK_THROWS_WITH(run(over_i("a: [n*m]; b[i] = a[i + 3]").fix({{"m", 2}}), {{"a", ramp({4})}}),
                    says("'a[i + 3]' is out of bounds"));
}

TEST_CASE("a transformation that cannot be done says why") {
  const LoopKernel kernel = over_i("b[i] = a[i]");
  CHECK_THROWS_WITH(kernel.split("j", 4), says("no loop 'j'"));
  CHECK_THROWS_WITH(kernel.split("i", 0), says("use a positive factor"));
  CHECK_THROWS_WITH(kernel.tag("i", Group0).split("i", 2), says("is tagged"));
  CHECK_THROWS_WITH(over_i("b[i] = i_inner").split("i", 2), says("needs the name 'i_inner'"));
  CHECK_THROWS_WITH(kernel.reorder({"i", "i"}), says("'i' twice"));
  CHECK_THROWS_WITH(kernel.split_axis("a", 1, 2), says("has no axis 1"));
  CHECK_THROWS_WITH(kernel.prefetch("c"), says("no array 'c'"));
  CHECK_THROWS_WITH(kernel.fix({{"m", 1}}), says("no parameter 'm'"));
  CHECK_THROWS_WITH(kernel.assume("i > 0"), says("no parameter 'i'"));
  CHECK_THROWS_WITH(kernel.tag("i", Local0).source(), says("no small bound on its length"));
  CHECK_THROWS_WITH(kernel.tag("i", Unroll).source(), says("may have more than 1024 iterations"));
  CHECK_THROWS_WITH(kernel.split("i", 32, Group0, Vector).source(), says("may have more than 16 iterations"));
  CHECK_THROWS_WITH(kernel.split("i", 4, Local0, Local0).source(), says("both tagged Local0"));
  CHECK_THROWS_WITH(kernel.prefetch("a", {"i"}).source(), says("no small bound along axis 0"));
  CHECK_THROWS_WITH(kernel.prefetch("b").source(), says("no read of 'b'"));
  CHECK_THROWS_WITH(over_i("a[i] += 1").prefetch("a").source(), says("this statement writes it"));
  const LoopKernel huge = LoopKernel("{[i,j]: 0<=i,j<1000}", "b[i,j] = 1").tag("i", Local0).tag("j", Local1);
  CHECK_THROWS_AS(run(huge, {}), InputError);
}
