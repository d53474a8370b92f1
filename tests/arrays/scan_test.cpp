#include <algorithm>
#include <ranges>

#include "affine.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

void check_orbits(std::initializer_list<std::size_t> lengths) {
  const Scan compose(affine_members());
  for (const Setup& setup : in_both_mappings(all_devices()))
    for (const std::size_t length : lengths) {
      CAPTURE(setup, length);
      const AffineMaps maps(length);
      const auto found =
          compose(maps.on(setup.device), {.mapping = setup.mapping})["c"].values<std::uint32_t>();
      CHECK(std::ranges::equal(found, maps.orbit() | std::views::drop(1)));
    }
}

/// Sums that start anew where a flag is set.
std::vector<int> sums_by_segment(const std::vector<int>& values, const std::vector<bool>& starts,
                                 bool exclusive) {
  std::vector<int> sums;
  for (int total = 0; const int value : values) {
    total = (starts[sums.size()] ? 0 : total) + value;
    sums.push_back(exclusive ? total - value : total);
  }
  return sums;
}

}  // namespace

TEST_CASE("a scan keeps the order of its entries at awkward lengths", "[oclgrind]") {
  check_orbits({0, 1, 255, 256, 257, 2048, 16'385});
}

TEST_CASE("a scan keeps the order through several levels of partial results") {
  check_orbits({65'537, 2048 * 2048 + 1});
}

TEST_CASE("an exclusive scan starts with the neutral element, also in place", "[oclgrind]") {
  const Scan compose(affine_members(), {.exclusive = true});
  const AffineMaps maps(17'000);
  for (const Setup& setup : in_both_mappings(quick_devices())) {
    CAPTURE(setup);
    const Array m(maps.m, setup.device), c(maps.c, setup.device);
    compose({{"m", m}, {"c", c}}, {.into = {{"c", c}}, .mapping = setup.mapping});
    CHECK(std::ranges::equal(c.values<std::uint32_t>(), maps.orbit() | std::views::take(maps.c.size())));
    CHECK(m.values<std::uint32_t>() == maps.m);
  }
}

TEST_CASE("a segmented scan starts anew at each flag", "[oclgrind]") {
  const bool exclusive = GENERATE(false, true);
  const Scan by_segment("x", "a + b", 0, {.exclusive = exclusive, .segment_starts = "flag"});
  const std::vector<int> values = whole_numbers<int>(17'000, -50, 50);
  // Short segments, one at the start of a tile, and one that spans several tiles.
  std::vector<bool> starts(values.size());
  for (const int at : {5, 6, 7, 100, 2047, 2048, 4096, 16'390, 16'999}) starts[at] = true;
  // A CPU's driver gets one of the two, since vectors of flags are its own matter.
  for (const Setup& setup : in_both_mappings(exclusive ? all_devices() : quick_devices())) {
    CAPTURE(setup, exclusive);
    const Array sums = by_segment({{"x", Array(values, setup.device)}, {"flag", Array(starts, setup.device)}},
                                  {.mapping = setup.mapping});
    CHECK(sums.values<int>() == sums_by_segment(values, starts, exclusive));
  }
}

TEST_CASE("an inclusive scan needs no neutral element", "[oclgrind]") {
  // "The first" has none. By segments it hands each segment's head to all its entries.
  const Scan heads("x", "a", {}, {.segment_starts = "index % 700 == 3"}), greatest("x", "max(a, b)");
  const std::vector<int> values = whole_numbers<int>(17'000, -100'000, -1);
  std::vector<int> expected_heads(values.size()), expected_greatest(values.size());
  for (int i = 0; i < std::ssize(values); ++i) expected_heads[i] = values[i < 3 ? 0 : i - (i - 3) % 700];
  std::partial_sum(values.begin(), values.end(), expected_greatest.begin(), std::ranges::max);
  for (const Setup& setup : in_both_mappings(quick_devices())) {
    CAPTURE(setup);
    const Operands x{{"x", Array(values, setup.device)}};
    CHECK(Array(heads(x, {.mapping = setup.mapping})).values<int>() == expected_heads);
    CHECK(Array(greatest(x, {.mapping = setup.mapping})).values<int>() == expected_greatest);
  }
}

TEST_CASE("a scan accumulates in the dtype of its output", "[oclgrind]") {
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const Array flags(std::vector<std::uint8_t>(300, 1), device), counts(DType::Int32, {300}, device);
    const Scan add("x", "a + b", 0);
    add({{"x", flags}}, {.into = counts, .mapping = mapping});
    CHECK(counts[-1].value<int>() == 300);
    CHECK(Array(add({{"x", flags.copy(DType::Bool)}}, {.mapping = mapping}))[-1].value<int>() == 300);
    CHECK(cumulative_sum(flags, {.mapping = mapping})[-1].value<std::int64_t>() == 300);
  }
}

TEST_CASE("a scan does not lose small entries behind a large one") {
  std::vector<float> values(40'000, 1);
  values[0] = 0x1p24F;
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const std::vector<float> sums =
        cumulative_sum(Array(values, device), {.mapping = mapping}).values<float>();
    // The spacing is 2 here, so a running total would stall. Each end is rounded at most three times.
    CHECK(std::abs(sums[39'999] - sums[32'768] - 7231) <= 6);
  }
}

TEST_CASE("a scan reads and writes views, however they overlap", "[oclgrind]") {
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const Array a(counting(6), device);
    cumulative_sum(a, {.into = a.slice(0, {.step = -1}), .mapping = mapping});
    CHECK(a.values<int>() == std::vector{15, 10, 6, 3, 1, 0});

    const Array columns = Array(counting(6), device).reshape({2, 3}).transposed();
    cumulative_sum(columns, {.into = columns, .mapping = mapping});
    CHECK(columns.transposed().values<int>() == std::vector{0, 4, 10, 3, 8, 15});

    const Array turns(std::vector<std::complex<double>>(41, {0, 1}), device);
    const Array powers = Scan("z", "a * b", 1)({{"z", turns}}, {.mapping = mapping});
    CHECK(powers.slice(0, {-3}).values<std::complex<double>>() ==
          std::vector<std::complex<double>>{{0, -1}, 1, {0, 1}});
  }
}
