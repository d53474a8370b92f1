#include <cmath>
#include <thread>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/solver/device_impl.hpp>

#include "affine.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using Complex = std::complex<double>;

void check_composition(std::initializer_list<std::size_t> lengths) {
  const Reduction compose(affine_members());
  for (const Setup& setup : in_both_mappings(all_devices()))
    for (const std::size_t length : lengths) {
      CAPTURE(setup, length);
      const AffineMaps maps(length);
      CHECK(compose(maps.on(setup.device), {.mapping = setup.mapping})["c"].value<std::uint32_t>() ==
            maps.orbit().back());
    }
}

}  // namespace

TEST_CASE("a reduction keeps the order of its entries at awkward lengths", "[oclgrind]") {
  check_composition({0, 1, 255, 256, 257, 2048, 16'385});
}

TEST_CASE("a reduction keeps the order through several levels of partial results") {
  check_composition({65'537, 2048 * 2048 + 1});
}

TEST_CASE("argmin is a reduction with two members", "[oclgrind]") {
  const Expr a = input("a.least"), b = input("b.least");
  const Reduction argmin({{"least", abs(input("x") - input("goal")), min(a, b), "inf()"},
                          {"at", "index", "where(b.least < a.least, b.at, a.at)", -1}});
  std::vector<float> values = whole_numbers<float>(5000, 10, 99);
  values[1234] = values[4321] = 3;
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const Operands arguments{{"x", Array(values, device)}, {"goal", 2.5}};
    const ByName<Array> found = argmin(arguments, {.mapping = mapping});
    CHECK(found["least"].value<float>() == 0.5F);
    CHECK(found["at"].value<std::int64_t>() == 1234);
    CHECK(argmin(arguments, {.over = {.step = -1}, .mapping = mapping})["at"].value<std::int64_t>() == 4321);
    CHECK(argmin(arguments, {.over = {1235}, .mapping = mapping})["at"].value<std::int64_t>() == 4321);
    CHECK(argmin(arguments, {.over = {7, 7}, .mapping = mapping})["at"].value<std::int64_t>() == -1);
  }
}

TEST_CASE("members may be tensors, and arguments any views", "[oclgrind]") {
  // Powers of this matrix hold the Fibonacci numbers. Its transpose is there to catch swapped axes.
  const Reduction product("annotate(m, [2, 2])", "dot(a, b)", "identity(2)");
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const Array pair = Array(std::vector<std::int64_t>{1, 1, 0, 1}, device).reshape({2, 2});
    const Array factors(DType::Int64, {80, 2, 2}, device);
    factors.slice(0, {0, {}, 2}).assign(pair.view({40, 2, 2}, {0, 2, 1}, 0));
    factors.slice(0, {1, {}, 2}).assign(pair.view({40, 2, 2}, {0, 1, 2}, 0));
    const Array out(DType::Int64, {2, 2}, device);
    const std::vector<std::int64_t> expected{37889062373143906, 23416728348467685, 23416728348467685,
                                             14472334024676221};
    CHECK(Array(product({{"m", factors}}, {.mapping = mapping})).values<std::int64_t>() == expected);
    product({{"m", factors.transposed({0, 2, 1})}},
            {.into = out.slice({{.step = -1}, {.step = -1}}), .mapping = mapping});
    CHECK(out.values<std::int64_t>() == expected);
  }
}

TEST_CASE("a reduction runs over a range, a slice or a view, into a given output", "[oclgrind]") {
  const Reduction weighted("w * x", "a + b", 0), squares("index^2", "a + b", 0);
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const Array x = Array(counting(600), device).reshape({20, 30}), totals(DType::Int64, {5}, device);
    const Array w = x[0][2];
    weighted({{"x", x}, {"w", w}}, {.over = {3, 500, 7}, .into = totals[0], .mapping = mapping});
    weighted({{"x", x.slice({{1, 3}, {-2}})}, {"w", 1}}, {.into = totals[1], .mapping = mapping});
    weighted({{"x", x.transposed()}, {"w", 1}}, {.over = {0, 3}, .into = totals[2], .mapping = mapping});
    squares({}, {.over = {1, 101}, .into = totals[3], .mapping = mapping});
    sum(totals, {.into = totals[4], .mapping = mapping});
    CHECK(totals.values<std::int64_t>() ==
          std::vector<std::int64_t>{71 * (3 + 493), 58 + 59 + 88 + 89, 90, 338'350, 373'950});
  }
}

TEST_CASE("sums and dots take any dtypes, and do not wrap in narrow ones", "[oclgrind]") {
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const ReductionOptions options{.mapping = mapping};
    const Array bytes(std::vector<std::int8_t>(300, 100), device),
        halves(std::vector<float>(300, 0.5F), device);
    const Array waves(std::vector<std::complex<float>>(300, {1, 2}), device);
    CHECK(sum(bytes, options).value<std::int64_t>() == 30'000);
    CHECK(sum(Array(std::vector(300, true), device), options).value<std::int64_t>() == 300);
    CHECK(sum(Array(std::vector<std::int64_t>{1LL << 60, 1}, device), options).value<std::int64_t>() ==
          (1LL << 60) + 1);
    CHECK(sum(waves, options).value<Complex>() == Complex(300, 600));
    CHECK(dot(bytes, bytes, options).value<std::int64_t>() == 3'000'000);
    CHECK(dot(bytes, halves, options).value<float>() == 15'000);
    CHECK(dot(waves, waves, options).value<Complex>() == Complex(-900, 1200));
    CHECK(vdot(waves, waves, options).value<Complex>() == 1500.0);
    CHECK(vdot(waves, halves.copy(DType::Float64), options).value<Complex>() == Complex(150, -300));
    CHECK(vdot(halves, waves, options).value<Complex>() == Complex(150, 300));

    const Array fine(std::vector{1 + 0x1p-20F}, device), wide(DType::Float64, {}, device);
    CHECK(dot(fine, fine, {.into = wide, .mapping = mapping}).value<double>() == 1 + 0x1p-19 + 0x1p-40);
  }
}

TEST_CASE("minimum and maximum pass NaN on from anywhere, and keep infinities") {
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    const auto ends = [&, &device = device, &mapping = mapping](const std::vector<double>& values) {
      const Array array(values, device);
      return std::pair(minimum(array, {.mapping = mapping}).value<double>(),
                       maximum(array, {.mapping = mapping}).value<double>());
    };
    CAPTURE(device.name(), mapping);
    CHECK(ends({HUGE_VAL, 2}) == std::pair(2.0, HUGE_VAL));
    CHECK(ends({-HUGE_VAL, -HUGE_VAL}) == std::pair(-HUGE_VAL, -HUGE_VAL));
    for (const auto& [length, where] :
         {std::pair(2, 0), {2, 1}, {20'000, 0}, {20'000, 9001}, {20'000, 19'999}}) {
      std::vector<double> values(length, 1);
      values[where] = NAN;
      CHECK((std::isnan(ends(values).first) && std::isnan(ends(values).second)));
    }
    CHECK(std::isnan(ends({NAN, NAN}).second));
  }
}

TEST_CASE("extremes and flags of integers, and of nothing", "[oclgrind]") {
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const ReductionOptions whole{.mapping = mapping}, none{.over = {0, 0}, .mapping = mapping};
    const Array large(std::vector<std::uint64_t>{UINT64_MAX - 2, UINT64_MAX - 1}, device);
    CHECK(minimum(large, whole).value<std::uint64_t>() == UINT64_MAX - 2);
    CHECK(minimum(large, none).value<std::uint64_t>() == UINT64_MAX);
    const Array negative(whole_numbers<std::int16_t>(700, -9, -2), device),
        empty(DType::Float64, {0}, device);
    CHECK(maximum(negative, whole).value<int>() == -2);
    CHECK(maximum(negative, none).value<int>() == INT16_MIN);
    CHECK(sum(empty, whole).value<double>() == 0);
    CHECK(minimum(empty, whole).value<double>() == HUGE_VAL);

    const Array flags(DType::Bool, {700}, device);
    CHECK_FALSE(any(flags, whole).value<bool>());
    flags[333].fill(true);
    CHECK((any(flags, whole).value<bool>() && maximum(flags, whole).value<bool>()));
    CHECK_FALSE((all(flags, whole).value<bool>() || minimum(flags, whole).value<bool>()));
    CHECK((all(negative, whole).value<bool>() && all(flags, none).value<bool>()));
    CHECK(any(Array(std::vector<Complex>{0, {0, 1}}, device), whole).value<bool>());
  }
}

TEST_CASE("a subset lists the positions to take", "[oclgrind]") {
  for (const auto& [device, mapping] : in_both_mappings(quick_devices())) {
    CAPTURE(device.name(), mapping);
    const Array x(counting<double>(1000), device);
    const std::vector<std::uint16_t> chosen = whole_numbers<std::uint16_t>(3000, 17, 900);
    const ReductionOptions options{.subset = Array(chosen, device), .mapping = mapping};
    CHECK(dot(x, x, options).value<double>() ==
          std::inner_product(chosen.begin(), chosen.end(), chosen.begin(), 0.0));
    CHECK(minimum(x, options).value<double>() == std::ranges::min(chosen));
    CHECK(maximum(x, options).value<double>() == std::ranges::max(chosen));
    CHECK(sum(x, {.subset = Array(DType::Int32, {0}, device), .mapping = mapping}).value<double>() == 0);
  }
}

TEST_CASE("twenty million float32 ones add up, in a sum and in a scan") {
  const Device device = Device::preferred();
  const Array ones(std::vector<float>(20'000'000, 1), device);
  CHECK(sum(ones).value<float>() == 2e7F);
  // Beyond 2^24 the spacing is 2, and three roundings part any entry from an exact sum of whole runs.
  CHECK(std::abs(cumulative_sum(ones)[-1].value<float>() - 2e7F) <= 3);
}

TEST_CASE("positions go beyond 32 bits") {
  if (Device::preferred().kind() == Device::Kind::Host) return void(std::puts("skipped: no OpenCL device"));
  constexpr std::int64_t kCount = (1LL << 31) + 5;
  const Array total = Reduction("index", "a + b", 0)({}, {.over = {0, kCount}});
  CHECK(total.value<std::int64_t>() == kCount * ((kCount - 1) / 2));
}

TEST_CASE("results repeat bit for bit from any thread, and a repeated call builds and allocates nothing") {
  std::vector<float> values(100'000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i)) * 1e3F;
  for (const Device& device : all_devices()) {
    CAPTURE(device.name());
    const Array x(values, device), running(DType::Float32, x.extents(), device);
    const auto first = std::pair(sum(x).value<float>(), cumulative_sum(x, {.into = running}).values<float>());

    const auto requested = [&] {
      return std::pair(requests().buffers + device.impl().context().arrays()->allocations,
                       requests().kernels.load());
    };
    const auto before = requested();
    CHECK(sum(x).value<float>() == first.first);
    CHECK(cumulative_sum(x, {.into = running}).values<float>() == first.second);
    sum(x.slice(0, {3, 70'000}));
    CHECK(requested() == before);

    std::vector<float> totals(4);
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (std::size_t k = 0; k < totals.size(); ++k)
      threads.emplace_back(
          [&, k] { totals[k] = sum(x.slice(0, {0, k % 2 ? 50'000 : 100'000})).value<float>(); });
    threads.clear();
    CHECK((totals[0] == first.first && totals[2] == first.first && totals[1] == totals[3]));
  }
}
