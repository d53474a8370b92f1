#include "running.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

LoopKernel doubling() { return over_i("y[i] = 2*x[i]"); }
LoopKernel reversal() { return over_i("y[i] = x[n - 1 - i]"); }

/// With the loops r over rows, and j and k over 0, 1 and 2.
LoopKernel calling(const std::string& statements, const LoopKernel& f) {
  return {"{[r,j,k]: 0<=r<m and 0<=j,k<3}", statements, {{"f", f}}};
}

}  // namespace

TEST_CASE("a kernel takes scalars, whole arrays and any slice") {
  const std::string options = GENERATE("", " {inline}", " {pack}");
  const auto [text, expected] = GENERATE(table<std::string, Reals>({
      {"b = f(a)", {0, 2, 4, 6, 8, 10}},
      {"a: [6]; b = f(x=a[2:])", {4, 6, 8, 10}},
      {"a: [p]; b[:] = f(a[1:-1:2])", {2, 6}},
      {"a: [p]; b[:] = f(a[2 - 1:1 - 2:sqrt(4)])", {2, 6}},
      {"a: [p]; b = f(a[::-1])", {10, 8, 6, 4, 2, 0}},
      {"b = f(a[::-1])", {10, 8, 6, 4, 2, 0}},
      {"a: [6]; b = f(a[4:0:-3])", {8, 2}},
      {"a: [6]; b[1::2] = f(a[:3])", {0, 0, 0, 2, 0, 4}},
      {"a: [6]; b = f(a[3:3])", {}},
      {"a: [6]; b = f([j]: a[5 - 2*j])", {10, 6, 2}},
  }));
  CAPTURE(text, options);
  CHECK(run(calling(text + options, doubling()), {{"a", ramp({6})}}) == expected);
}

TEST_CASE("a callee is a function unless it is inlined") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel scale = over_i("y[i] = s*x[i] + n");
  const auto rows = [&](const std::string& options) {
    return calling("b[r,:] = f(x=a[r,:], s=r + 0.5)" + options, scale).split("r", 2, Group0, Local0);
  };
  CHECK(run(rows(""), {{"a", ramp({3, 2}, device)}}) == Reals{2, 2.5, 5, 6.5, 12, 14.5});
  CHECK_THAT(rows("").source(), says("void f_0("));
  CHECK_THAT(rows("{inline}").source(), !says("void f_0("));
}

TEST_CASE("views may be reshaped, diagonal, indirect, or have strides that only the call gives") {
  const LoopKernel transpose("{[i,j]: 0<=i<n and 0<=j<l}", "y[j,i] = x[i,j]");
  CHECK(run(calling("b = f([j,k]: a[3*j + k])", transpose), {{"a", ramp({9})}}) ==
        Reals{0, 3, 6, 1, 4, 7, 2, 5, 8});
  CHECK(run(calling("b = f([j]: a[j // 2, j % 2])", doubling()), {{"a", ramp({2, 2})}}) == Reals{0, 2, 4});
  CHECK(run(calling("[j]: b[j,j] = f([j]: a[j, 2 - j])", doubling()), {{"a", ramp({3, 3})}}) ==
        Reals{4, 0, 0, 0, 8, 0, 0, 0, 12});
  CHECK(run(calling("b[r,:] = f(a[at[r], :])", doubling()),
            {{"a", ramp({3, 2})}, {"at", array_of<int>({2, 0})}}) == Reals{8, 10, 0, 2});
  CHECK(run(calling("b = f([j]: a[at[j]])", doubling()),
            {{"a", ramp({9})}, {"at", array_of<int>({7, 0, 3})}}) == Reals{14, 0, 6});
  CHECK(run(calling("b[r,:] = f(a[at[r] : at[r] + 2])", doubling()),
            {{"a", ramp({9})}, {"at", array_of<int>({7, 1})}}) == Reals{14, 16, 2, 4});
  CHECK(run(calling("b[:3] = f(a[1::step])", doubling()), {{"a", ramp({9})}, {"step", 3}}) ==
        Reals{2, 8, 14});
  CHECK(run(calling("b[r,:] = f(a[r,:])", doubling()), {{"a", ramp({3, 2}).transposed()}}) ==
        Reals{0, 4, 8, 2, 6, 10});
  const LoopKernel total = over_i("s = sum(i, x[i])");
  CHECK(run(calling("a: [m]; b[r] = f(a[:r])", total), {{"a", ramp({4})}}) == Reals{0, 0, 1, 3});
}

TEST_CASE("a call may update in place") {
  const LoopKernel add = over_i("y[i] += x[i]");
  CHECK(run(calling("b = f(x=a, y=b)", add), {{"a", ramp({3})}, {"b", ramp({3})}}) == Reals{0, 2, 4});
  CHECK(run(calling("b = f(x=a) {pack}", add), {{"a", ramp({3})}, {"b", ramp({3})}}) == Reals{0, 2, 4});
  CHECK(run(calling("b = f(x=a, y=c)", add), {{"a", ramp({3})}, {"c", ramp({3})}}) == Reals{0, 2, 4});
  CHECK(run(calling("b = f(b)", doubling()), {{"b", ramp({3})}}) == Reals{0, 2, 4});
  CHECK_THAT(to_string(calling("b = f(b)", doubling())), !says("packed"));
  // The callee still sees its argument as it was.
  CHECK(run(calling("b = f(b)", reversal()), {{"b", ramp({4})}}) == Reals{3, 2, 1, 0});
  CHECK(run(calling("b: [p]; b[1:] = f(b[:-1])", doubling()), {{"b", ramp({4})}}) == Reals{0, 0, 2, 4});
  CHECK(run(calling("b[r] = f(b[r])", LoopKernel("", "x += 1")), {{"b", ramp({2})}}) == Reals{1, 2});
}

TEST_CASE("calls nest, and have several results") {
  const LoopKernel extremes = over_i("low = minimum(i, x[i]); high = maximum(i, x[i])");
  const LoopKernel spread("", "let d = twice(x); let low, let high = ends(d); width = high - low",
                          {{"twice", doubling()}, {"ends", extremes}});
  const auto results =
      calling("a: [m, 3]; b[r] = f(a[r,:]); c[r] = f(a[r,1:]) {inline}", spread)
          .split("r", 2, Group0, Local0)({{"a", array_of<double>({9, 1, 2, 0, 5, 5}, {2, 3})}});
  CHECK(results["b"].values<double>() == Reals{16, 10});
  CHECK(results["c"].values<double>() == Reals{2, 0});
  CHECK(run(calling("if a[r,0] > 0; b[r] = f(a[r,:]); end", spread), {{"a", ramp({2, 3})}}) == Reals{0, 4});
}

TEST_CASE("packing gives the callee a contiguous copy") {
  const LoopKernel kernel =
      calling("a, b: [3, m]; b[:, r] = f(a[:, r]) {pack=x}", reversal()).tag("r", Group0);
  CHECK(run(kernel, {{"a", ramp({3, 2})}}) == Reals{4, 5, 2, 3, 0, 1});
  CHECK_THAT(kernel.source(), says("  double f_x_packed_0[3];") && !says("f_y_packed"));
  // What the callee leaves unwritten stays.
  const LoopKernel first = over_i("y: [n]; y[0] = sum(i, x[i])");
  CHECK(run(calling("b = f(a) {pack}", first), {{"a", ramp({3})}, {"b", ramp({3})}}) == Reals{3, 1, 2});
}

TEST_CASE("a callee may use hardware axes, with barriers of its own") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel mirror = LoopKernel("{[i]: 0<=i<4}", "let t[i] = x[i]; y[i] = t[3 - i]").tag("i", Local0);
  const LoopKernel kernel =
      calling("b[r,:] = f(a[r,:]); b[r,:] = f(b[r,:]) {pack}; b[r,0] += 100", mirror).tag("r", Group0);
  CHECK(run(kernel, {{"a", ramp({2, 4}, device)}}) == Reals{100, 1, 2, 3, 104, 5, 6, 7});
  CHECK_THAT(kernel.plain().source(), !says("barrier"));
  CHECK_THROWS_WITH(calling("b[r,:] = f(a[r,:])", mirror).split("r", 2, Group0, Local0).source(),
                    says("'r_inner' and 'f.i' are both tagged Local0, in a caller and in its callee"));
}

TEST_CASE("a callee keeps its transformations, and its caller can add more") {
  const LoopKernel tiled = reversal().split("i", 2, Group0, Local0).prefetch("x");
  const Operands a{{"a", ramp({2, 3})}};
  CHECK(run(calling("b[r,:] = f(a[r,:])", tiled).tag("r", Group1), a) == Reals{2, 1, 0, 5, 4, 3});
  CHECK(run(calling("b[r,:] = f(a[r,:])", reversal()).split("f.i", 2, Group0, Vector), a) ==
        Reals{2, 1, 0, 5, 4, 3});
}

TEST_CASE("a callee's accesses must be in bounds under the caller's assumptions") {
  const LoopKernel head = over_i("x: [4]; s = sum(i, x[i])");
  const LoopKernel kernel = calling("b = f(a, n=count)", head);
  CHECK(run(kernel, {{"a", ramp({4})}, {"count", 3}}) == Reals{3});
  CHECK_THROWS_WITH(run(kernel, {{"a", ramp({4})}, {"count", 5}}), says("in 'f', 'x[i]' is out of bounds"));
  CHECK_THROWS_WITH(kernel.assume("count > 4"), says("in 'f', 'x[i]' is out of bounds"));
  CHECK_THROWS_WITH(calling("b = f(a, n=5)", head), says("in 'f', 'x[i]' is out of bounds"));
  CHECK_THROWS_WITH(calling("a: [4]; b = f(a[2:6])", doubling()), says("is out of bounds"));
  CHECK_THROWS_WITH(calling("b = f(a[:3])", doubling().assume("n mod 2 = 0")),
                    says("'f' assumes n % 2 == 0"));
}

TEST_CASE("types pass through calls, or are errors") {
  CHECK(calling("b = f(a)", doubling())({{"a", array_of<float>({1})}})["b"].dtype() == DType::Float32);
  CHECK(calling("b = f(a)", over_i("y: int16; y[i] = x[i]"))({{"a", ramp({1})}})["b"].dtype() ==
        DType::Int16);
  CHECK_THROWS_WITH(calling("a: float64; b = f(a)", over_i("x: float32; y[i] = x[i]")),
                    says("'f' takes float32 for 'x', but 'a' is float64"));
  CHECK_THROWS_WITH(run(calling("b[:3] = f(b[:3])", doubling()), {}),
                    says("the dtype of 'b' cannot be inferred"));
}

TEST_CASE("a call that does not fit its callee says why") {
  const auto [text, message] = GENERATE(table<const char*, const char*>({
      {"b, c = f(a)", "the call has 2 results, and the kernel 1"},
      {"b = f()", "the argument 'x' is missing"},
      {"b = f(a, 3, 4)", "too many arguments"},
      {"b = f(z=a)", "no argument 'z'"},
      {"b = f(a, x=a)", "'x' is given twice"},
      {"b = f(a) {pack=z}", "no array 'z' to pack"},
      {"b = 2*f(a)", "called within an expression"},
      {"b = f(2*a[0])", "an expression is passed where the kernel takes an array"},
      {"b = f(a[:, :])", "has 1 axes, and what is passed of 'a' has 2"},
      {"a: [3, 3]; b = f(a)", "has 1 axes, and what is passed of 'a' has 2"},
      {"b[:4] = f(a[:3])", "has the extent 3, but is passed 4"},
      {"b = f(a[::0])", "the step 0"},
      {"b = f(a[::1 - 1])", "the step 0"},
      {"b = f(a[:-1])", "a negative bound needs the array's extents"},
      {"b = f(a[0:at[0]])", "length of this slice is not affine"},
      {"b = f(a[0:9:s])", "leave out its stop"},
      {"b = f(a, n=at[0])", "is not affine here"},
      {"b[r,:] = f([r]: a[r])", "indices of its own"},
  }));
  CAPTURE(text);
  CHECK_THROWS_WITH(calling(text, doubling()), says(message));
  CHECK_THROWS_WITH(calling("b = f()", over_i("s = sum(i, i)")), says("nothing gives the parameter 'n'"));
}

TEST_CASE("a callee sees its arguments as they were, whatever its results start as") {
  const auto b_and_c = [](const std::string& text, const std::string& callee) {
    const Array b = array_of<double>({1, 2}), c = array_of<double>({10, 20});
    calling("b, c: [2]; " + text, over_i(callee))({{"b", b}, {"c", c}});
    return std::vector{b.values<double>(), c.values<double>()};
  };
  CHECK(b_and_c("b = f(x=b, y=c)", "y[i] += x[i]") == std::vector<Reals>{{11, 22}, {10, 20}});
  CHECK(b_and_c("b, c = f(y=c, z=b)", "y[i] += 1; z[i] += 2") == std::vector<Reals>{{11, 21}, {3, 4}});
  CHECK(b_and_c("b[0] = f(x=b, y=c[1])", "y += sum(i, x[i])") == std::vector<Reals>{{23, 2}, {10, 20}});

  const Array twice = array_of<int>({0, 0, 1});
  CHECK(run(calling("b: [3]; [j]: b[at[j]] = f([j]: b[at[j]])", doubling()),
            {{"b", array_of<double>({1, 2, 3})}, {"at", twice}}) == Reals{2, 4, 3});
  CHECK(run(calling("b: [2]; a: [3, 2]; b = f(a[b[0], :])", doubling()),
            {{"a", array_of<int>({1, 3, 0, 0, 5, 7}, {3, 2})}, {"b", array_of<int>({0, 0})}}) == Reals{2, 6});
}

TEST_CASE("the results of a call stay apart, and where they are") {
  const LoopKernel two = over_i("y[i] = x[i]; z[i] = 2*x[i]");
  CHECK(run(calling("b: [4]; b[::2], b[1::2] = f(a)", two), {{"a", array_of<double>({1, 3})}}) ==
        Reals{1, 2, 3, 6});
  CHECK_THROWS_WITH(calling("b[0:2], b[1:3] = f(a)", two), says("the results 'y' and 'z' of 'f' overlap"));
  CHECK_THROWS_WITH(calling("at, b[at[0], :] = f(a)", two), says("writes 'at', which also says where"));
}

TEST_CASE("a callee cannot reach beyond the part that it is passed") {
  const auto gather = [](const std::string& part, std::int8_t at) {
    return run(calling("a: [300]; b = f(x=" + part + ", at=at)", over_i("y[i] = x[at[i]]")),
               {{"a", ramp({300})}, {"at", array_of<std::int8_t>({at})}});
  };
  const auto [part, last] =
      GENERATE(table<std::string, double>({{"a[126:129]", 128}, {"a[9:6:-1]", 7}, {"[j]: a[2*j + 5]", 9}}));
  CAPTURE(part);
  CHECK(gather(part, 2) == Reals{last});
  CHECK_THROWS_WITH(gather(part, 3), says("a subscript of 'a' was out of bounds"));
  CHECK_THROWS_WITH(gather(part, -1), says("a subscript of 'a' was out of bounds"));
}

TEST_CASE("subscripts of any integer dtype reach into a part, and no others do") {
  const LoopKernel gather = calling("a: [300]; b = f(x=a[126:129], at=at)", over_i("y[i] = x[at[i]]"));
  const auto gathered = [&](auto at) {
    return run(gather, {{"a", ramp({300})}, {"at", array_of(std::vector{at})}});
  };
  CHECK(gathered(std::uint64_t{2}) == Reals{128});
  CHECK_THROWS_WITH(gathered(UINT64_MAX), says("a subscript of 'a' was out of bounds"));
  CHECK_THROWS_WITH(gathered(2.0), says("the subscript 'at[f.i]' of 'a' is float64"));

  const LoopKernel fourth = calling("a: [300]; b = f(a[at[0] : at[0] + 4])", LoopKernel("", "y = x[3]"));
  for (const Array& at : {array_of<std::uint8_t>({254}), array_of<std::uint64_t>({254})})
    CHECK(run(fourth, {{"a", ramp({300})}, {"at", at}}) == Reals{257});
}

TEST_CASE("a callee's access that a condition on data guards is checked against its part") {
  const LoopKernel next =
      calling("a: [4]; b = f(a[0:2])", over_i("x: [n]; y[i] = where(x[i] > 0, x[i + 1], 0)"));
  CHECK(run(next, {{"a", array_of<double>({1, -2, 3, 4})}}) == Reals{-2, 0});
  CHECK_THROWS_WITH(run(next, {{"a", array_of<double>({1, 2, 3, 4})}}), says("out of bounds"));
}

TEST_CASE("a callee's promise of distinct subscripts is about one call") {
  const LoopKernel scatter = over_i("y: [3] distinct; y[at[i]] += x[i]").split("i", 2, Sequential, Local0);
  CHECK(run(calling("b[r,:] = f(x=a[r,:], at=at)", scatter).tag("r", Group0),
            {{"a", ramp({2, 2})}, {"at", array_of<int>({2, 0})}}) == Reals{1, 0, 0, 3, 0, 2});
  CHECK_THROWS_WITH(
      calling("b = f(x=a[r,:], at=at[r,:])", scatter).tag("r", Group0).source({{"at", DType::Int32}}),
      says("race on"));
  CHECK_THROWS_WITH(calling("b = f(x=a, at=at); b[to[r]] += 1", scatter)
                        .tag("r", Group0)
                        .source({{"at", DType::Int32}, {"to", DType::Int32}}),
                    says("race on"));
}

TEST_CASE("a callee that prefetches may be packed, or work in place") {
  const LoopKernel tiled = doubling().split("i", 2, Sequential, Local0).prefetch("x");
  CHECK(run(calling("b = f(a) {pack}", tiled), {{"a", ramp({3})}}) == Reals{0, 2, 4});
  CHECK(run(calling("b = f(b)", tiled), {{"b", ramp({3})}}) == Reals{0, 2, 4});
}
