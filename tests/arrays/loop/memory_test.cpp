#include "running.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

int launches(const LoopKernel& kernel) { return occurrences(kernel.source(), "void run("); }

/// Groups of four, each with its own part of the arrays.
LoopKernel in_blocks(std::string_view statements) {
  return LoopKernel("{[g,i,j]: 0<=g<n and 0<=i,j<4}", statements).tag("g", Group0).tag("i", Local0);
}

}  // namespace

TEST_CASE("a temporary's memory follows the parallel axes of its writers") {
  const Device device = GENERATE(from_range(all_devices()));
  const Operands a{{"a", ramp({2, 4}, device)}};

  const LoopKernel own = in_blocks("let t = a[g,i]; b[g,i] = t*t");
  CHECK(run(own, a) == Reals{0, 1, 4, 9, 16, 25, 36, 49});
  CHECK_THAT(own.source(), says("  double t_0[1];") && !says("barrier"));

  const LoopKernel shared = in_blocks("let t[i] = a[g,i]; b[g,i] = t[3 - i]");
  CHECK(run(shared, a) == Reals{3, 2, 1, 0, 7, 6, 5, 4});
  CHECK_THAT(shared.source(), says("local double t_0[4]"));
  CHECK(occurrences(shared.source(), "barrier(CLK_LOCAL_MEM_FENCE)") == 1);

  const LoopKernel global = in_blocks("let t[g,i] = a[g,i]; b[g,i] = t[n - 1 - g, i]");
  CHECK(run(global, a) == Reals{4, 5, 6, 7, 0, 1, 2, 3});
  CHECK_THAT(global.source(), says("global double* restrict t_0"));
  CHECK(launches(global) == 2);
}

TEST_CASE("barriers stand only between work-items that share an entry") {
  const Device device = GENERATE(from_range(all_devices()));
  CHECK_THAT(in_blocks("let t[i] = a[g,i]; b[g,i] = t[i]").source(), !says("barrier"));

  // Each step reads its neighbour's entry of the last one, in global memory.
  const LoopKernel steps =
      LoopKernel("{[s,i]: 0<=s<n and 0<=i<4}", "for s; let t = b[(i + 1) % 4]; barrier; b[i] += t; end")
          .tag("i", Local0);
  CHECK(run(steps, {{"b", ramp({4}, device)}, {"n", 2}}) == Reals{4, 8, 8, 4});
  CHECK(occurrences(steps.source(), "CLK_GLOBAL_MEM_FENCE") == 2);

  // One work-item does what is in no local loop.
  const LoopKernel total = in_blocks("let t[i] = a[g,i]; b[g] += sum(j, t[j])");
  CHECK(run(total, {{"a", ramp({2, 4}, device)}}) == Reals{6, 22});
}

TEST_CASE("a global barrier splits the launch, and temporaries outlive it") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel rotate = over_i("b: [n]; let t = b[i]; barrier global; b[where(i + 1 < n, i + 1, 0)] = t")
                                .split("i", 4, Group0, Local0);
  CHECK(run(rotate, {{"b", ramp({6}, device)}}) == Reals{5, 0, 1, 2, 3, 4});
  CHECK(launches(rotate) == 2);
}

TEST_CASE("a loop around a global barrier runs on the host") {
  const LoopKernel pascal =
      LoopKernel("{[s,i]: 0<=s<m and 1<=i<n}", "for s; b[s + 1, i] = b[s, i] + b[s, i - 1]; end")
          .split("i", 2, Group0, Local0);
  const Reals start{0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  CHECK(run(pascal, {{"b", array_of(start, {4, 5})}}) ==
        Reals{0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 2, 1, 0, 0, 1, 3, 3, 1});
  const LoopKernel normalize =
      LoopKernel("{[i,k]: 0<=i,k<n}", "s = sum(k, a[k]); b[i] = a[i]/s").split("i", 2, Group0, Local0);
  CHECK(run(normalize, {{"a", array_of<double>({1, 3, 4})}}) == Reals{0.125, 0.375, 0.5});
  CHECK(run(normalize, {{"a", Array(DType::Float64, {0}, usual())}}, "s") == Reals{0});
}

TEST_CASE("races are errors") {
  const auto [text, message] = GENERATE(table<const char*, const char*>({
      {"b[0] = a[i]", "touch the same entry of 'b'"},
      {"b[i // 2] += a[i]", "touch the same entry of 'b'"},
      {"b[i] = b[i + 1]", "touch the same entry of 'b'"},
      {"b[i + 1] = b[i]", "touch the same entry of 'b'"},
      {"let t = 0; t += a[i]; b[i] = t", "touch the same entry of 't'"},
      {"for i; c[i + 1] = b[i]; b[i + 1] = a[i]; end", "touch the same entry of 'b'"},
      {"b = sum(i, a[i])", "the total of a reduction"},
      {"b: [n]; b[at[i]] = 1", "declare 'b: distinct'"},
  }));
  const LoopTag tag = GENERATE(Group0, Local0, Vector);
  CAPTURE(text);
  CHECK_THROWS_WITH(over_i(text).fix({{"n", 4}}).tag("i", tag).source(),
                    says("race on the") && says("loop 'i'") && says(message));
}

TEST_CASE("a temporary that some branch leaves unwritten passes between iterations") {
  const auto parallel = [](const std::string& last_branch) {
    return run(
        over_i(
            "for i; if i == 0; let t = 0; end; if i > 0 and a[i - 1] > 1; t = 1; else; if a[i] < 1; t = 2; " +
            last_branch + "end; end; b[i] = t; end")
            .split("i", 2, Group0, Local0),
        {{"a", ramp({4})}});
  };
  CHECK(parallel("else; t = 3; ") == Reals{2, 3, 3, 1});
  CHECK_THROWS_WITH(parallel(""), says("touch the same entry of 't'"));
  CHECK_THROWS_WITH(parallel("else; if i < 2; t = 3; end; "), says("touch the same entry of 't'"));
}

TEST_CASE("scratch that is written indirectly passes between iterations, unless each fills it") {
  const auto kernel = [](const std::string& first) {
    return LoopKernel("{[i,j]: 0<=i<n and 0<=j<2}",
                      "t: [2] temporary; for i; " + first + "; let k = at[i]; t[k] = a[i]; b[i] = t[0]; end");
  };
  const Operands arguments{{"a", array_of<double>({5, 6, 7})}, {"at", array_of<int>({0, 1, 1})}};
  const LoopKernel carried = kernel("if i == 0; t[j] = 0; end");
  CHECK(run(carried, arguments) == Reals{5, 5, 5});
  CHECK_THROWS_WITH(run(carried.split("i", 2, Group0, Local0), arguments), says("race on") && says("'t'"));
  CHECK(run(kernel("t[j] = 0").split("i", 2, Group0, Local0), arguments) == Reals{5, 0, 0});
}

TEST_CASE("a result starts as zeros if an indirect write may miss what is read") {
  const LoopKernel kernel = over_i("b: float64[n]; b[at[i]] = 1; barrier; c[i] = b[i]; barrier; b[i] = 9");
  // The second call gets the first one's memory back.
  for (int call = 0; call < 2; ++call)
    CHECK(run(kernel, {{"at", array_of<int>({2, 2, 0})}}, "c") == Reals{1, 0, 1});
}

TEST_CASE("a new order of the loops must keep the result") {
  const auto swapped = [](const char* text) {
    return LoopKernel("{[i,j]: 1<=i,j<n}", text).reorder({"j", "i"});
  };
  CHECK_THROWS_WITH(swapped("b[i,j] = b[i - 1, j + 1]").source(), says("changes the result"));
  CHECK(run(swapped("b[i,j] = b[i - 1, j - 1] + 1"), {{"b", ramp({3, 3})}}) ==
        Reals{0, 1, 2, 3, 1, 2, 6, 4, 2});
  CHECK(run(swapped("b += i*j"), {{"n", 3}}) == Reals{9});
}

TEST_CASE("the writers of a temporary must agree on its memory") {
  const std::string text = "let t[j] = 1; t[i] += a[g,i]; b[g,i] = t[3 - i]";
  const std::string blocks = "for g; " + text + "; end";
  CHECK_THROWS_WITH(in_blocks(blocks).source(), says("the writers of 't' disagree"));
  CHECK(run(in_blocks("t: local; " + blocks), {{"a", ramp({1, 4})}}) == Reals{4, 3, 2, 1});
  CHECK(run(in_blocks(blocks).tag("j", Local0), {{"a", ramp({1, 4})}}) == Reals{4, 3, 2, 1});
  CHECK_THROWS_WITH(in_blocks("t: private; " + blocks).source(), says("writes it across work-items"));
  CHECK_THROWS_WITH(over_i("t: local; t[i] = a[i]; b[i] = t[i]").source(),
                    says("its size has no small bound"));
  CHECK_THROWS_WITH(in_blocks("t: private; t = a[g,i]; barrier global; b[g,i] = t").source(),
                    says("both sides of a global barrier"));
}

TEST_CASE("arguments may be constant arrays and images") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel kernel =
      over_i("w: constant; a: image; b[i] = w[i % 2]*a[i]").split("i", 2, Group0, Local0);
  const Array a = ramp({6}, device).copy(DType::Float32).slice({{1}}), w(std::vector<float>{10, 100}, device);
  CHECK(run(kernel, {{"a", a}, {"w", w}}) == Reals{10, 200, 30, 400, 50});
  CHECK_THAT(kernel.source(), says("constant double*") && says("image1d_buffer_t"));
}

TEST_CASE("constant arrays and images have limits") {
  const Operands large{{"a", Array::uninitialized(DType::Int8, {(1 << 27) + 1}, host())}};
  CHECK_THROWS_WITH(run(over_i("a: constant; b[i] = a[i]"), large), says("declare it without 'constant'"));
  CHECK_THROWS_WITH(run(over_i("a: image; b[i] = a[i]"), large), says("too large for an image"));
}

TEST_CASE("arguments may be short vectors") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel kernel =
      over_i("a: vector(4); let v = 2*a[i]; b[i] = v + 1; c[i] = [dot(v, a[i]), a[i, 3], v[0]]");
  const auto results = kernel({{"a", ramp({2, 4}, device)}});
  CHECK(results["b"].values<double>() == Reals{1, 3, 5, 7, 9, 11, 13, 15});
  CHECK(results["c"].extents() == Array::Extents{2, 3});
  CHECK(results["c"].values<double>() == Reals{28, 3, 0, 252, 7, 8});
  CHECK_THAT(kernel.source(), says("double4"));
  CHECK(run(kernel, {{"a", ramp({4, 2}).transposed()}}) == Reals{1, 5, 9, 13, 3, 7, 11, 15});
  CHECK_THROWS_WITH(run(kernel, {{"a", ramp({2, 3})}}), says("the kernel needs [2, 4]"));
}

TEST_CASE("arguments may be views with any offset and strides") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel kernel =
      LoopKernel("{[i,j]: 0<=i<n and 0<=j<m}", "b[i,j] = 10*a[i,j]").split("j", 2, Group0, Local0);
  const Array whole = ramp({3, 4}, device), target(DType::Float64, {2, 4}, device);
  kernel({{"a", whole.slice({{1}, {{}, {}, -2}})}, {"b", target.slice({{}, {1, 3}})}});
  CHECK(target.values<double>() == Reals{0, 70, 50, 0, 0, 110, 90, 0});
}

TEST_CASE("an argument that a result overlaps is read as it was") {
  const Array a = ramp({4});
  CHECK(run(over_i("b[i] = a[n - 1 - i]"), {{"a", a}, {"b", a}}) == Reals{3, 2, 1, 0});
  CHECK_THROWS_WITH(run(over_i("b[i] = 1; c[i] = 2"), {{"b", a}, {"c", a}}), says("may share memory"));
  CHECK_THROWS_AS(run(over_i("b[i] = i"), {{"b", a.view({4}, {0}, 0)}}), InputError);
}

TEST_CASE("streaming stores are allowed at unit stride") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopTag inner = GENERATE(Local0, Vector);
  const LoopKernel kernel = over_i("b: streaming; b[i] = 2*a[i]").split("i", 2, Group0, inner);
  CHECK(run(kernel, {{"a", ramp({5}, device)}}) == Reals{0, 2, 4, 6, 8});
  CHECK_THAT(kernel.source(), says(inner == Vector ? "stream_double2(" : "stream_double("));
  CHECK_THROWS_WITH(run(kernel, {{"a", ramp({3})}, {"b", ramp({6}).slice({{{}, {}, 2}})}}),
                    says("not at unit stride"));
  CHECK_THROWS_WITH(over_i("b: streaming; b[2*i] = a[i]").split("i", 2, Group0, inner).source(),
                    says("not at unit stride"));
}

TEST_CASE("indirect subscripts are checked as the kernel runs") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel kernel = over_i("b: [n] distinct; b[to[i]] = a[from[i]]").split("i", 2, Group0, Local0);
  const auto moved = [&](const std::vector<int>& from, const std::vector<int>& to) {
    return run(kernel, {{"a", ramp({5}, device)}, {"from", Array(from, device)}, {"to", Array(to, device)}});
  };
  CHECK(moved({4, 4, 1}, {2, 0, 1}) == Reals{4, 1, 4});
  CHECK_THROWS_WITH(moved({4, 5, 1}, {2, 0, 1}), says("column 29: a subscript of 'a' was out of bounds"));
  CHECK_THROWS_WITH(moved({4, 4, 1}, {2, -1, 1}), says("a subscript of 'b' was out of bounds"));
  CHECK(moved({0, 1, 2}, {0, 1, 2}) == Reals{0, 1, 2});
  CHECK_THROWS_WITH(run(over_i("b[(i + 1) % n] = i"), {{"n", 3}}), says("do not give its extents"));
  CHECK(run(over_i("b: [n]; b[(i + 1) % n] = i"), {{"n", 3}}) == Reals{2, 0, 1});
  CHECK_THAT(over_i("a: unchecked; b[i] = a[at[i]]").source({{"at", DType::Int32}}), !says("fault"));
}

TEST_CASE("a product of names is a subscript or an extent") {
  const LoopKernel kernel("{[i,j]: 0<=i<n and 0<=j<m}", "a: [n*m]; b[i,j] = a[j*n + i]");
  CHECK(run(kernel, {{"a", ramp({6})}, {"n", 2}, {"m", 3}}) == Reals{0, 2, 4, 1, 3, 5});
  CHECK_THROWS_WITH(run(kernel, {{"a", ramp({5})}, {"n", 2}, {"m", 3}}),
                    says("the kernel needs [n * m] with m = 3, n = 2"));
}

TEST_CASE("arguments that do not fit are errors before any launch") {
  const LoopKernel kernel = over_i("b[i] = s*a[i] + c[i]");
  const Array a = ramp({3});
  CHECK_THROWS_WITH(run(kernel, {{"a", a}, {"c", a}}), says("needs the argument 's'"));
  CHECK_THROWS_WITH(run(kernel, {{"A", a}, {"c", a}, {"s", 1}}), says("did you mean 'a'?"));
  CHECK_THROWS_WITH(run(kernel, {{"a", a}, {"c", ramp({4})}, {"s", 1}}),
                    says("'c' has the extents [4], but the kernel needs [n] with n = 3"));
  CHECK_THROWS_WITH(run(kernel, {{"a", a}, {"c", ramp({3, 1})}, {"s", 1}}),
                    says("1 axes in the kernel, but is passed 2"));
  CHECK_THROWS_WITH(run(kernel, {{"a", a}, {"c", a}, {"s", 1}, {"b", ramp({3, 2})}}),
                    says("the kernel needs [3]"));
  CHECK_THROWS_WITH(run(kernel, {{"a", a}, {"c", a}, {"s", 1}, {"n", 3.0}}), says("takes a whole number"));
  CHECK_THROWS_WITH(run(over_i("b[i] = 1"), {}), says("no argument settles the parameter 'n'"));
  CHECK_THROWS_WITH(run(over_i("b = sum(i, a[i])"), {{"a", a}, {"b", 0.0}}),
                    says("pass an array without axes"));
  CHECK_THROWS_WITH(run(over_i("s: int32; b[i] = s"), {{"n", 1}, {"s", 0.5}}),
                    says("passed a number of float64"));
  const LoopKernel prefix = over_i("a: [m]; b[i] = a[i]");
  CHECK(run(prefix, {{"a", a}, {"n", 2}}) == Reals{0, 1});
  CHECK_THROWS_WITH(run(prefix, {{"a", a}, {"n", 4}}),
                    says("'a[i]' is out of bounds at i = 3, m = 3, n = 4"));
}

TEST_CASE("indices have 64 bits where the sizes need them") {
  const Device device = GENERATE(from_range(all_devices()));
  const std::int64_t far = std::int64_t{3} << 31;
  const LoopKernel kernel = LoopKernel("{[i]: s <= i < s + 3}", "b[i - s] = i").split("i", 2, Group0, Local0);
  CHECK(kernel({{"s", far + 1}}, device)["b"].values<std::int64_t>() ==
        std::vector{far + 1, far + 2, far + 3});
}

TEST_CASE("an array may reach beyond 2^31 entries") {
  // Only the pages that are touched take memory.
  const std::int64_t stride = (std::int64_t{1} << 30) + 1;
  const Array whole = Array::uninitialized(DType::Int8, {2 * stride + 1}, host());
  over_i("b[i] = i + 5")({{"b", whole.slice({{{}, {}, stride}})}});
  CHECK(whole[2 * stride].value<int>() == 7);
}
