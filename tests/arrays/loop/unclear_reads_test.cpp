// Reads of entries that other iterations change.
#include <fmt/core.h>

#include "running.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Over i and j below 4, with a = b = 1, 2, 3, 4.
Reals on_one_to_four(const std::string& text) {
  const LoopKernel kernel("{[i,j]: 0 <= i,j < n}", "a, b, at: [n]; " + text);
  return run(kernel, {{"a", array_of<double>({1, 2, 3, 4})},
                      {"b", array_of<double>({1, 2, 3, 4})},
                      {"at", array_of<int>({2, 2, 0, 2})}});
}

constexpr int kRandomLength = 5;
constexpr std::array<int, kRandomLength> kRandomPlaces{3, 0, 3, 4, 0};

struct RandomSubscript {
  const char* text;
  int (*at)(int);
};

constexpr std::array<RandomSubscript, 7> kRandomSubscripts{{
    {"i", [](int i) { return i; }},
    {"n - 1 - i", [](int i) { return kRandomLength - 1 - i; }},
    {"i // 2", [](int i) { return i / 2; }},
    {"at[i]", [](int i) { return kRandomPlaces.at(i); }},
    {"0", [](int) { return 0; }},
    {"max(i - 1, 0)", [](int i) { return std::max(i - 1, 0); }},
    {"(i + 1) % n", [](int i) { return (i + 1) % kRandomLength; }},
}};

}  // namespace

TEST_CASE("a partial sum is read only in a block, and the final one behind a barrier") {
  const std::string sum = "let s = 0; s += a[i]", share = "b[i] = a[i] / s";
  CHECK_THROWS_WITH(
      on_one_to_four(sum + "; " + share),
      says("'s' is to be the value so far or the final one") && says("'for i'") && says("'barrier'"));
  CHECK(on_one_to_four(sum + "; barrier; " + share) == Reals{0.1, 0.2, 0.3, 0.4});
  CHECK(on_one_to_four("let s = 0; for i; s += a[i]; " + share + "; end") == Reals{1, 2.0 / 3, 0.5, 0.4});
  CHECK(on_one_to_four("let h[j] = 0; h[at[i]] += 1; barrier; b[i] = h[at[i]]") == Reals{3, 3, 1, 3});
}

TEST_CASE("a value that a later iteration changes is refused, however it is spelled") {
  for (const char* text : {
           "s += a[i]; b[i] = a[i] / s",
           "let m = 0; m = max(m, a[i]); b[i] = a[i] / m",
           "let m = 0; if a[i] > m; m = a[i]; end; b[i] = a[i] / m",
           "let s = 0; let t = s + a[i]; s = t; b[i] = a[i] / s",
           "let s = 0; let e = exp(a[i]); s += e; b[i] = e / s",
           "let s = 0; s += b[i]; b[i] /= s",
           "let s = 0; let v = 0; s += a[i] / n; v += (a[i] - s)^2; b[0] = v",
           "let s = 0; s += a[i]; if s > 2 * a[i]; b[i] = 0; end",
           "let s = 0; s += a[i] * a[j]; b[i] = s",
           "let r[i] = 0; r[i] += a[j]; c[i,j] = a[j] / r[i]",
           "h[at[i]] += 1; b[i] = h[at[i]]",
           "h: [n]; let k = at[i]; h[k] += 1; b[i] = h[k]",
           "h: [n]; let k = at[i]; h[k] = a[i]; b[i] = h[i]",
           "h[i // 2] += a[i]; b[i] = h[i // 2]",
           "h[at[i]] = i; b[i] = h[at[i]]",
           "b[at[i]] = 0; b[at[i]] += a[i]",
           "b[at[i]] = 0; if a[i] < 2; b[at[i]] = 1; end",
       }) {
    CAPTURE(text);
    CHECK_THROWS_WITH(on_one_to_four(text), says("the value so far or the final one"));
  }
}

TEST_CASE("a statement that reads both old and new entries of its array is refused") {
  for (const char* text : {
           "b[i] = b[n - 1 - i]",
           "b[i] += b[n - 1 - i]",
           "b[i] = b[at[i]]",
           "b[at[i]] = b[i]",
           "b[i] = b[(i + 1) % n]",
           "b[i] = b[max(i - 1, 0)]",
           "b[i] /= b[0]",
           "b[i] /= sum(j, b[j])",
           "b[i] = (b[max(i - 1, 0)] + b[min(i + 1, n - 1)]) / 2",
           "if b[n - 1 - i] > 2; b[i] = 0; end",
           "c[i,j] = a[i]; barrier; c[i,j] = c[j,i]",
       }) {
    CAPTURE(text);
    CHECK_THROWS_WITH(on_one_to_four(text), says("what earlier iterations have written") && says("'for i"));
  }
  CHECK(on_one_to_four("for i; b[i] = b[n - 1 - i]; end") == Reals{4, 3, 3, 4});
  const Array u = array_of<double>({1, 2, 3, 4});
  CHECK(run(over_i("b[i] = a[n - 1 - i]"), {{"a", u}, {"b", u}}) == Reals{4, 3, 2, 1});
}

TEST_CASE("recurrences, prefix sums and scratch values need no block") {
  const auto [text, expected] = GENERATE(table<std::string, Reals>({
      {"if i > 0; b[i] += b[i - 1]; end", {1, 3, 6, 10}},
      {"b[i] = a[i] * b[max(i - 1, 0)]", {1, 2, 6, 24}},
      {"if j < i; b[i] -= b[j]; end", {1, 1, 1, 1}},
      {"if i > 0; b[n - 1 - i] += b[n - i]; end", {10, 9, 7, 4}},
      {"b[i] = b[min(i + 1, n - 1)]", {2, 3, 4, 4}},
      {"b[i] = b[0]", {1, 1, 1, 1}},
      {"let m = 0; m = max(m, at[i] * a[i]); b[i] = m", {2, 4, 4, 8}},
      {"if a[i] < 4; b[at[i]] = 0; else; b[at[i]] = 9; end", {0, 2, 9, 4}},
      {"t = 2 * a[i]; b[i] = t * t", {4, 16, 36, 64}},
      {"let k = -1; if a[i] > 2; k += 1; b[k] = a[i]; end", {3, 4, 3, 4}},
      {"let s = 0; s += a[i]; if s > a[i]; s = 0; end; b[i] = s", {1, 0, 3, 0}},
      {"let mean = 0; let v = 0; let d = a[i] - mean; mean += d / (i + 1); v += d * (a[i] - mean); b[0] = v",
       {5, 2, 3, 4}},
      {"c: [n*n]; c[i*n + j] = a[j]; c[i*n + j] *= i; barrier; b[i] = c[2*n + i]", {2, 4, 6, 8}},
      {"h: [n] distinct; h[(i + 1) % n] = a[i]; b[i] = 2 * h[(i + 1) % n]", {2, 4, 6, 8}},
  }));
  CAPTURE(text);
  CHECK(on_one_to_four(text) == expected);
}

TEST_CASE("random lines act on whole arrays, one after the other, or are refused") {
  int accepted = 0, refused = 0;
  for (int seed = 0; seed < seeds(40); ++seed) {
    std::mt19937 random(seed);
    // Line k adds to array k, from those before it.
    std::vector<Reals> arrays{small_numbers(kRandomLength, 1)};
    Operands arguments{{"at", array_of(std::vector(kRandomPlaces.begin(), kRandomPlaces.end()))},
                       {"u0", array_of(arrays[0])}};
    std::string text = "at, u0, u1, u2, u3: [n]";
    for (unsigned k = 1; k <= 3; ++k) {
      const RandomSubscript &to =
                                kRandomSubscripts.at(random() % 2 ? 0 : random() % kRandomSubscripts.size()),
                            &from = kRandomSubscripts.at(random() % kRandomSubscripts.size());
      const std::size_t source = random() % k;
      text += fmt::format("; u{}[{}] += i + u{}[{}]", k, to.text, source, from.text);
      arguments.emplace(fmt::format("u{}", k),
                        array_of(arrays.emplace_back(small_numbers(kRandomLength, k + 1))));
      for (int i = 0; i < kRandomLength; ++i) arrays[k][to.at(i)] += i + arrays[source][from.at(i)];
    }
    CAPTURE(text);
    try {
      const ByName<Array> results = over_i(text)(arguments);
      ++accepted;
      for (int k = 1; k <= 3; ++k) CHECK(results[fmt::format("u{}", k)].values<double>() == arrays[k]);
    } catch (const InputError& error) {
      CHECK_THAT(error.what(), says("unclear"));
      ++refused;
    }
  }
  CHECK(accepted > 10);
  CHECK(refused > 3);
}
