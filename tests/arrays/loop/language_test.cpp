#include <cmath>
#include <thread>

#include <opflow/core/base/logging.hpp>

#include "running.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("parameters, extents and dtypes come from the arguments") {
  const LoopKernel kernel("{[i,j]: 0<=i<n and 0<=j<m}", "b[j,i] = 2*a[i,j]");
  const Array b = kernel({{"a", array_of<float>({1, 2, 3, 4, 5, 6}, {2, 3})}})["b"];
  CHECK(b.dtype() == DType::Float32);
  CHECK(b.extents() == Array::Extents{3, 2});
  CHECK(b.values<float>() == std::vector<float>{2, 8, 4, 10, 6, 12});
  CHECK(kernel({{"a", array_of<std::int8_t>({1}, {1, 1})}})["b"].dtype() == DType::Int8);
  CHECK(kernel({{"a", Array(DType::Float64, {0, 5}, usual())}})["b"].extents() == Array::Extents{5, 0});
  CHECK(over_i("let c = 2; b[i] = c*a[i]")({{"a", array_of<float>({1})}})["b"].dtype() == DType::Float32);
  CHECK_THAT(to_string(kernel), says("n: parameter\nm: parameter\na: [n, m]\nb: [m, n]"));
}

TEST_CASE("a kernel gives its results by name, or its only one") {
  const Operands a{{"a", ramp({2})}};
  const Array only = over_i("b[i] = 2*a[i]")(a);
  CHECK(only.values<double>() == Reals{0, 2});
  const ByName<Array> both = over_i("low[i] = a[i] - 1; high[i] = a[i] + 1")(a);
  CHECK(both["high"].values<double>() == Reals{1, 2});
  CHECK_THROWS_WITH(both["hihg"], says("did you mean 'high'?"));
  CHECK_THROWS_WITH([&]() -> Array { return both; }(), says("among 'low', 'high'"));
}

TEST_CASE("a domain is any set of isl's") {
  const auto marks = [](const char* domain) { return run(LoopKernel(domain, "b: [3, 3]; b[i,j] = 1"), {}); };
  CHECK(marks("{[i,j]: 0<=i,j<3}") == Reals(9, 1));
  CHECK(marks("{[i,j]: 0<=j<=i<3}") == Reals{1, 0, 0, 1, 1, 0, 1, 1, 1});
  CHECK(marks("{[i,j]: 0<=i,j<3 and (i + j) mod 2 = 0}") == Reals{1, 0, 1, 0, 1, 0, 1, 0, 1});
  CHECK(marks("{[i,j]: 0<=i,j<3 and (i = 0 or j = 2)}") == Reals{1, 1, 1, 0, 0, 1, 0, 0, 1});
  CHECK(marks("{[i,j]: 0<=i,j<3 and exists (e: j = 2e)}") == Reals{1, 0, 1, 1, 0, 1, 1, 0, 1});
  CHECK(marks("{[i]: 1<=i<3} [i] -> {[j]: 0<=j<i}") == Reals{0, 0, 0, 1, 0, 0, 1, 1, 0});
  CHECK(run(LoopKernel("{[i]: -n <= i <= n}", "b[i + n] = i // 2 + 10*(i % 2)"), {{"n", 2}}) ==
        Reals{-1, 9, 0, 10, 1});
  CHECK(run(LoopKernel("", "b = 2*x"), {{"x", 4}}) == Reals{8});
}

TEST_CASE("reductions run over loop indices") {
  const Array a = array_of<double>({1, -2, 3, 4, 5, -6}, {2, 3});
  const auto rows = [&](const std::string& value) {
    return run(LoopKernel("{[i,k]: 0<=i<n and 0<=k<m}", "b[i] = " + value), {{"a", a}});
  };
  CHECK(rows("sum(k, a[i,k])") == Reals{2, 3});
  CHECK(rows("product(k, a[i,k])") == Reals{-6, -120});
  CHECK(rows("maximum(k, a[i,k]) - minimum(k, a[i,k])") == Reals{5, 11});
  CHECK(rows("any(k, a[i,k] > 4)") == Reals{0, 1});
  CHECK(rows("all(k, a[i,k] > -3)") == Reals{1, 0});
  CHECK(rows("minimum(k, cast(a[i,k], int16) + 10)") == Reals{8, 4});
  CHECK(
      run(LoopKernel("{[i,k]: 0<=i<n and 0<=k<m}", "b = sum([i,k], a[i,k]) + 10*maximum(i, sum(k, a[i,k]))"),
          {{"a", a}}) == Reals{35});
}

TEST_CASE("reductions of nothing, of NaN and of small integers are right") {
  const LoopKernel before("{[i,j]: 0<=i<n and 0<=j<i}", "a: [n]; b[i] = sum(j, a[j])");
  CHECK(run(before, {{"a", array_of<double>({5, 6, 7})}}) == Reals{0, 5, 11});
  CHECK(run(over_i("b = sum(i, a[i])"), {{"a", Array(DType::Float64, {0}, usual())}}) == Reals{0});
  CHECK(run(over_i("b = sum(i, a[i])"), {{"a", array_of(std::vector<std::uint8_t>(300, 1))}}) == Reals{300});
  for (const Reals& values : {Reals{1, NAN}, Reals{NAN, 1}})
    CHECK(std::isnan(run(over_i("b = maximum(i, a[i])"), {{"a", array_of(values)}})[0]));
  CHECK(run(over_i("b = maximum(i, a[i])"), {{"a", array_of<double>({-HUGE_VAL})}}) == Reals{-HUGE_VAL});
}

TEST_CASE("statements share their loops, in the order of the text") {
  const Array a = array_of<double>({1, 2, 3});
  CHECK(run(over_i("let t = 2*a[i]\n let s = t + 1  # it is in t's loop\n b[i] = s *\n s"), {{"a", a}}) ==
        Reals{9, 25, 49});
  CHECK(run(over_i("let total = 0; total += a[i]; b[i] = total"), {{"a", a}}) == Reals{1, 3, 6});
  CHECK(run(over_i("let t = a[i]; let c = 2; b[i] = c*t"), {{"a", a}}) == Reals{2, 4, 6});
  CHECK(run(over_i("b[i] = a[i]; b[i] *= 6; b[i] -= 2; b[i] /= 2"), {{"a", a}}) == Reals{2, 5, 8});
  CHECK(run(over_i("if i == 0; let t = 0; end; t += a[i]; b[i] = t"), {{"a", a}}) == Reals{1, 3, 6});
  const LoopKernel last = over_i("for i; let last = a[i]; end; b = last");
  CHECK(run(last, {{"a", a}}) == Reals{3});
  CHECK_THROWS_WITH(run(last, {{"a", ramp({0})}}), says("'last' is read before it is written at n = 0"));
}

TEST_CASE("a loop ends early for a statement that reads ahead, but a block does not") {
  const Array a = array_of<double>({1, 2, 3});
  CHECK(run(over_i("c[i] = a[i]; b[i] = c[n - 1 - i]"), {{"a", a}}) == Reals{3, 2, 1});
  CHECK(run(over_i("for i; c[i] = a[i]; b[i] = c[n - 1 - i]; end"), {{"a", a}}) == Reals{0, 2, 1});
  CHECK(run(over_i("for i; let c[i] = a[i]; b[i] = c[n - 1 - i]; end"), {{"a", a}}) == Reals{3, 2, 1});
}

TEST_CASE("a loop ends early for indirect subscripts and for writes") {
  const auto [text, expected] = GENERATE(table<std::string, Reals>({
      {"let t[i] = 2*a[i]; b[i] = t[at[i]]", {6, 6, 2}},
      {"b[i] = 0; b[at[i]] += a[i]", {3, 0, 3}},
      {"c: [n]; c[at[i]] = a[i]; b[i] = c[i]", {3, 0, 2}},
      {"b[i] = at[i]; b[n - 1 - i] = a[i]", {3, 2, 1}},
  }));
  CAPTURE(text);
  CHECK(run(over_i(text), {{"a", array_of<double>({1, 2, 3})}, {"at", array_of<int>({2, 2, 0})}}) ==
        expected);
}

TEST_CASE("entries pass to an earlier statement only in a block, and a barrier keeps them from it") {
  const auto from_1 = [](const std::string& text) {
    return LoopKernel("{[i]: 1 <= i < n}", "b: [n]; " + text);
  };
  const Operands b{{"b", array_of<double>({5, 6, 7, 8})}};
  CHECK_THROWS_WITH(
      from_1("v[i] = b[i - 1]; b[i] = v[i]"),
      says("column 16: it is unclear whether 'b[i - 1]'") && says("'for i'") && says("'barrier'"));
  CHECK(run(from_1("v[i] = b[i - 1]; barrier; b[i] = v[i]"), b) == Reals{5, 5, 6, 7});
  CHECK(run(from_1("for i; v[i] = b[i - 1]; b[i] = v[i]; end"), b) == Reals{5, 5, 5, 5});

  const LoopKernel shift = over_i("b: [n + 4]; let t = b[i + k]; b[i + 2] = t");
  CHECK(run(shift, {{"b", ramp({6})}, {"k", 3}}) == Reals{0, 1, 3, 4, 4, 5});
  CHECK_THROWS_WITH(run(shift, {{"b", ramp({6})}, {"k", 1}}), says("unclear") && says("at i = 1, k = 1"));

  for (const char* text : {"let t[i] = b[n - 1 - i]; b[i] = t[i]", "v[i] = b[at[i]]; b[i] = v[i]",
                           "if i > 0 and b[i - 1] > 0; v[i] = 1; end; b[i] = 0",
                           "let t[i] = a[i] + where(i > 0, b[i - 1], 0); b[i] = t[min(at[i], i)]",
                           "let s = 0; c[i] = s; b[i] = c[n - 1 - i]; s += a[i]"})
    CHECK_THROWS_WITH(run(over_i(text), {{"n", 5}}), says("unclear"));
}

TEST_CASE("what can only be meant in one way needs neither a block nor a barrier") {
  const auto [text, expected] = GENERATE(table<std::string, Reals>({
      {"let s = 0; b[i] = s; s += a[i]", {0, 1, 3}},
      {"let old = b[at[i]]; b[at[i]] = old + a[i]", {3, 1, 5}},
      {"let t = b[min(i + 1, n - 1)]; b[i] = t", {1, 2, 2}},
      {"let t[i] = b[max(i - 1, 0)]; b[i] = t[min(i + 1, n - 1)] + a[i]", {1, 3, 4}},
  }));
  CAPTURE(text);
  CHECK(run(over_i("a, at, b: [n]; " + text),
            {{"a", array_of<double>({1, 2, 3})}, {"at", array_of<int>({2, 2, 0})}, {"b", ramp({3})}}) ==
        expected);
}

TEST_CASE("a temporary must have a value when it is read, whatever the data are") {
  const auto with_scratch = [](const std::string& text) {
    return LoopKernel("{[i,j]: 0<=i<n and 0<=j<3}", "s: [3] temporary; s[1] = 0; a, at: [n]; " + text);
  };
  const Operands arguments{{"a", array_of<double>({1, -2, 3})}, {"at", array_of<int>({2, 2, 0})}};
  for (const char* text :
       {"if a[i] > 0; let t = a[i]; end; b[i] = t", "if a[i] > 0; let t[i] = 1; b[i] = t[0]; end",
        "if a[i] > 0; let t = 1; end; b[i] = where(a[i] < 2, t, 0)", "s[at[i]] = a[i]; b[j] = s[j]",
        "b[i] = s[at[i]]", "let k = at[i]; s[k] = a[i]; k = 2 - k; b[i] = s[k]"}) {
    CAPTURE(text);
    CHECK_THROWS_WITH(run(with_scratch(text), arguments), says("may be read before it is written"));
  }
  const auto [text, expected] = GENERATE(table<std::string, Reals>({
      {"let t = 0; if a[i] > 0; t = a[i]; end; b[i] = t", {1, 1, 3}},
      {"if a[i] > 0; let t = a[i]; else; t = 0; end; b[i] = t", {1, 0, 3}},
      {"if a[i] > 0; let t[j] = j*a[i]; b[i] = t[at[i]] + t[1]; end", {3, 0, 3}},
      {"s[j] = 0; s[at[i]] += a[i]; b[j] = s[j]", {3, 0, -1}},
      {"let k = at[i]; s[k] = a[i]; b[i] = s[k]", {1, -2, 3}},
  }));
  CAPTURE(text);
  CHECK(run(with_scratch(text), arguments) == expected);
}

TEST_CASE("a whole number must fit the dtype that is declared for it") {
  const auto pass = [](const std::string& dtype, const Operand& s) {
    return run(LoopKernel("", "s: " + dtype + "; b = s"), {{"s", s}});
  };
  CHECK(pass("int8", -128) == Reals{-128});
  CHECK_THROWS_WITH(pass("int8", 128), says("'s' is int8, which does not hold"));
  CHECK_THROWS_WITH(pass("uint64", -1), says("does not hold"));
  CHECK_THROWS_WITH(pass("int64", UINT64_MAX), says("does not hold"));
}

TEST_CASE("dependencies override the order of the text") {
  const LoopKernel kernel =
      over_i("b[i] = t + 1 {id=use, after=make}\n b[i] *= 2\n let t = 10*a[i] {id=make}");
  CHECK(run(kernel, {{"a", array_of<double>({1, 2})}}) == Reals{22, 42});
  CHECK_THROWS_WITH(over_i("b[i] = 1 {id=p, after=q}; b[i] = 2 {id=q, after=p}"), says("closes a cycle"));
  CHECK_THROWS_WITH(over_i("b[i] = 1 {id=first}; b[i] = 2 {after=frist}"), says("did you mean 'first'?"));
  CHECK_THROWS_WITH(over_i("b[i] = 1 {id=p}; b[i] = 2 {id=p}"), says("the id 'p' is taken"));
  CHECK_THROWS_WITH(over_i("b[i] = t; let t = a[i]"), says("'t' is read before it is written"));
}

TEST_CASE("a condition is tested once, whatever its block changes") {
  const LoopKernel kernel = over_i(R"(
    if i > 0 and b[i - 1] < b[i]
      b[i] = -1
      c[i] = 1
    else
      c[i] = 2
    end)");
  const auto results = kernel({{"b", array_of<double>({3, 4, 5, -7})}});
  CHECK(results["b"].values<double>() == Reals{3, -1, -1, -7});
  CHECK(results["c"].values<int>() == std::vector{2, 1, 1, 2});
}

TEST_CASE("a branch that is not taken loads nothing") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel kernel("{[i,k]: 0<=i<n and 0<=k<2}", R"(
    a: [n]
    b[i] = where(i > 0, a[i - 1], 100) + where(at[i] < 0 or a[at[i]] < 0, 0, 10*a[at[i]]) +
           where(i + 2 <= n, sum(k, a[i + k]), 0))");
  const Operands arguments{{"a", Array(Reals{1, 2, 3}, device)},
                           {"at", Array(std::vector{2, -100000, 0}, device)}};
  CHECK(run(kernel, arguments) == Reals{133, 6, 12});
}

TEST_CASE("numbers of any dtype are arguments") {
  const Device device = GENERATE(from_range(all_devices()));
  using Complex = std::complex<float>;
  const LoopKernel kernel = over_i("b[i] = where(on and mask[i], z*a[i] + s, conj(z)); big[i] = a[i] > s");
  const auto results = kernel({{"a", Array(std::vector<float>{1, 2}, device)},
                               {"mask", Array(std::vector{false, true}, device)},
                               {"z", std::complex<double>(1, 2)},
                               {"s", 1.5},
                               {"on", true}});
  CHECK(results["b"].dtype() == DType::Complex64);
  CHECK(results["b"].values<Complex>() == std::vector<Complex>{{1, -2}, {3.5, 4}});
  CHECK(results["big"].values<bool>() == std::vector{false, true});
}

TEST_CASE("no name clashes with OpenCL's or the language's own") {
  const Device device = GENERATE(from_range(all_devices()));
  const LoopKernel kernel("{[int]: 0 <= int < kernel}", R"(
    let float = x[int] + t; let M_PI = 1; let a1 = 2; let a = 3; let é = 4; let __local = 5
    run[int] = float + M_PI + a1 + a + é + __local + barrier[int] + sin[int]*sin(0))");
  const Array x(Reals{1, 2}, device);
  CHECK(run(kernel, {{"x", x}, {"t", 0.5}, {"barrier", x}, {"sin", x}}, "run") == Reals{17.5, 19.5});
}

TEST_CASE("a temporary that is never written is dropped, with a warning") {
  WarningInbox inbox;
  inbox.take();
  const LoopKernel kernel = over_i("spare: float32[8] temporary; b[i] = i");
  const std::vector<Warning> warnings = inbox.take();
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0].message, says("'spare' is never written"));
  CHECK_THAT(to_string(kernel), !says("spare"));
  CHECK_THROWS_WITH(over_i("t: temporary; b[i] = t"), says("'t' is read but never written"));
}

TEST_CASE("a mistake in the text is named, with its place") {
  const auto [text, message] = GENERATE(table<const char*, const char*>({
      {"", "has no statements"},
      {"b[i] = 1\nb[i] = 2 +* 3", "kernel line 2, column 11: expected a value"},
      {"b[i] 2", "expected '='"},
      {"b[i] = 2 3", "expected the end of the statement"},
      {"2*b[i] = 1", "cannot be assigned to"},
      {"i = 1", "'i' belongs to the domain"},
      {"n = 1", "'n' belongs to the domain"},
      {"b[i] = n[i]", "takes no subscripts"},
      {"b[i] = a[i] + a[i, i]", "'a' has 1 axes, but 2 subscripts"},
      {"b[i] = a[:]", "only a call of a kernel takes a part"},
      {"b[i], c[i] = 1", "several results"},
      {"b[i] = sqr(i)", "did you mean 'sqrt'?"},
      {"b[i] = sum(k, a[k])", "'k' is no index"},
      {"b[i] = sum(i, a[i])", "within a loop over 'i'"},
      {"for i; b[i] = 1", "never closed"},
      {"for i, i; b[i] = 1; end", "is open already"},
      {"b[i] = 1; end", "closes nothing"},
      {"else", "belongs to no 'if'"},
      {"b[i] = 1 {inline}", "cannot take the option 'inline'"},
      {"b[i] = 1 {id=x", "does not end with its options"},
      {"a: flaot32", "did you mean 'float32'?"},
      {"a: float32 int32", "contradicts"},
      {"a: [n]; a: [n]", "'a' is taken"},
      {"a: [n/2]", "not a whole number in the parameters"},
      {"a: [1 - 3]", "not a whole number in the parameters"},
      {"a: vector(3 / 2)", "1 to 16 entries"},
      {"a: vector(99)", "1 to 16 entries"},
      {"n: float32; b[i] = 1", "'n' is a parameter"},
      {"b: constant; b[i] = 1", "'b' is read-only"},
      {"b: image; b[i] = 1", "'b' is read-only"},
      {"a: [n]; b[i] = a[i + 1]", "'a[i + 1]' is out of bounds at i = "},
      {"b[i] = a[i - 1]", "'a[i - 1]' is out of bounds at i = 0"},
      {"let t[at[i]] = 1", "extents of 't' cannot be inferred"},
  }));
  CAPTURE(text);
  CHECK_THROWS_WITH(over_i(text), says(message));
}

TEST_CASE("a mistake in the domain is named") {
  const auto [domain, message] = GENERATE(table<const char*, const char*>({
      {"[i]: 0<=i<n", "not in braces"},
      {"{0<=i<n}", "no list of indices"},
      {"{[i,i]: 0<=i<n}", "'i' twice"},
      {"{[max]: 0<=max<n}", "cannot name a loop index"},
      {"{[i]: 0<=i<n*m}", "cannot read the constraints"},
      {"{[i]: 0<=i<}", "cannot read the constraints"},
      {"{[i]: 0<=i}", "the loop over 'i' has no end"},
  }));
  CAPTURE(domain);
  CHECK_THROWS_WITH(LoopKernel(domain, "b[i] = 1"), says(message));
}

TEST_CASE("types that do not fit are errors before any launch") {
  const Array a = ramp({3});
  CHECK_THROWS_WITH(run(over_i("b[i] = 2*b[i]"), {{"n", 3}}), says("the dtype of 'b' cannot be inferred"));
  CHECK_THROWS_WITH(run(over_i("b[i] = where(a[i], 1, 2)"), {{"a", a}}), says("'a[i]' is float64"));
  CHECK_THROWS_WITH(run(over_i("a: [n]; b[i] = a[i/2]"), {{"a", a}}), says("not one whole number"));
  CHECK_THROWS_WITH(run(over_i("a: float32; b[i] = a[i]"), {{"a", a}}),
                    says("declared float32, but is passed float64"));
  CHECK_THROWS_WITH(run(over_i("b: float64; b[i] = complex(a[i], 1)"), {{"a", a}}),
                    says("this value is complex"));
  CHECK_THROWS_WITH(run(over_i("b: vector(3); b[i] = [a[i], 1]"), {{"a", a}}), says("[2]"));
  CHECK_THROWS_AS(run(over_i("b[i] = grad(a[i])"), {{"a", a}}), TypeError);
}

TEST_CASE("threads share a kernel") {
  const LoopKernel shared = over_i("b[i] = 3*a[i]").split("i", 4, Group0, Local0);
  std::vector<Reals> results(4);
  std::vector<std::jthread> threads;
  threads.reserve(results.size());
  for (int k = 0; k < 4; ++k)
    threads.emplace_back([&, k] {
      results[k] = run(k % 2 ? shared : shared.assume("n > 0"), {{"a", ramp({k + 5}, host())}});
    });
  threads.clear();
  for (int k = 0; k < 4; ++k) CHECK(results[k].back() == 3 * (k + 4));
}
