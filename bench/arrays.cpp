// Times a kernel on float64 arrays, and prints one JSON object. OPFLOW_DEVICE chooses the device.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include <fmt/core.h>

#include <opflow/opflow.hpp>

namespace {

using namespace opflow;

constexpr const char* kUsage = "usage: arrays sum|dot|scan|stencil SIDE     on SIDE^3 entries";

struct Trial {
  /// Each array's entries once, whatever the kernels move.
  double bytes;
  std::function<void()> launch;
  /// How many results differ from those of a plain loop.
  std::function<std::int64_t()> mistakes;
};

/// Eighths from -4 to 4 in no order, so that sums are exact. pyopencl_driver.py has the same.
std::vector<double> eighths(std::int64_t count, std::uint32_t multiplier) {
  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i)
    values[i] = static_cast<double>(static_cast<std::uint32_t>(i) * multiplier >> 26) / 8 - 4;
  return values;
}

std::int64_t differences(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), std::int64_t{0}, std::plus(),
                               std::not_equal_to());
}

Trial sum_trial(const std::vector<double>& values) {
  const Array x(values), total(DType::Float64, {});
  return {8.0 * x.size(), [=] { sum(x, {.into = total}); },
          [&, total] { return total.value<double>() != std::reduce(values.begin(), values.end()); }};
}

Trial dot_trial(const std::vector<double>& values) {
  const std::vector<double> others = eighths(std::ssize(values), 2246822519);
  const double expected = std::transform_reduce(values.begin(), values.end(), others.begin(), 0.0);
  const Array x(values), y(others), total(DType::Float64, {});
  return {16.0 * x.size(), [=] { dot(x, y, {.into = total}); },
          [=] { return total.value<double>() != expected; }};
}

Trial scan_trial(const std::vector<double>& values) {
  const Array x(values), sums = Array::uninitialized(DType::Float64, x.extents());
  return {16.0 * x.size(), [=] { cumulative_sum(x, {.into = sums}); },
          [&, sums] {
            std::vector<double> expected(values.size());
            std::partial_sum(values.begin(), values.end(), expected.begin());
            return differences(sums.values<double>(), expected);
          }};
}

Trial stencil_trial(const std::vector<double>& values) {
  const std::int64_t n = std::llround(std::cbrt(values.size()));
  const Array u = Array(values).reshape({n, n, n}), v(DType::Float64, u.extents());
  const LoopKernel laplacian = stencil({"i", "j", "k"}, 1, R"(
      v[i,j,k] = u[i-1,j,k] + u[i+1,j,k] + u[i,j-1,k] + u[i,j+1,k] + u[i,j,k-1] + u[i,j,k+1] - 6*u[i,j,k])");
  const auto mistakes = [&values, v, n] {
    const auto is_inner = [n](std::int64_t index) { return index % n > 0 && index % n < n - 1; };
    std::vector<double> expected(values.size());
    for (std::int64_t at = 0; at < std::ssize(values); ++at)
      if (is_inner(at) && is_inner(at / n) && is_inner(at / n / n))
        for (const std::int64_t stride : {n * n, n, std::int64_t{1}})
          expected[at] += values[at - stride] + values[at + stride] - 2 * values[at];
    return differences(v.values<double>(), expected);
  };
  return {16 * std::pow(n - 2, 3), [=] { laplacian({{"u", u}, {"v", v}}); }, mistakes};
}

/// The median of seven, each a few launches in a row, after one that builds the kernels.
double seconds_of_launch(const Trial& trial) {
  constexpr int kInRow = 4;
  const Array any_array(DType::Bool, {});
  std::vector<double> times;
  for (int round = 0; round < 8; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < kInRow; ++launch) trial.launch();
    any_array.wait();
    if (round > 0)
      times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2] / kInRow;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, Trial (*)(const std::vector<double>&)> trials{
      {"sum", sum_trial}, {"dot", dot_trial}, {"scan", scan_trial}, {"stencil", stencil_trial}};
  if (argc != 3 || !trials.contains(argv[1]) || std::atoi(argv[2]) < 3 || std::atoi(argv[2]) > 2000)
    throw InputError(kUsage);
  const std::int64_t side = std::atoi(argv[2]);
  const std::vector<double> values = eighths(side * side * side, 2654435761);
  const Trial trial = trials.at(argv[1])(values);
  const double seconds = seconds_of_launch(trial);
  fmt::print("{{\"gbytes_per_second\": {}, \"mistakes\": {}}}\n", trial.bytes / seconds / 1e9,
             trial.mistakes());
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
