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
  const Device device = GENERATE(from_range(devices()));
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
  CHECK(results.at("b").values<double>() == Reals{16, 10});
  CHECK(results.at("c").values<double>() == Reals{2, 0});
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
  const Device device = GENERATE(from_range(devices()));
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
  CHECK(calling("b = f(a)", doubling())({{"a", array_of<float>({1})}}).at("b").dtype() == DType::Float32);
  CHECK(calling("b = f(a)", over_i("y: int16; y[i] = x[i]"))({{"a", ramp({1})}}).at("b").dtype() ==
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
