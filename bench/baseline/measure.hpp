// What the baselines share: their data, their clock and their command line.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <set>
#include <string>
#include <vector>

#include "device.hpp"

/// The coefficients of the low-storage update.
inline constexpr double kA = -0.4, kB = 0.3, kDt = 1e-3;

/// A repeatable value in [-0.5, 0.5).
inline double noise(uint64_t stream, uint64_t i) {
  uint64_t x = (i + 1) * 0x9e3779b97f4a7c15 + stream * 0xd1342543de82ef95;
  x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9;
  return double((x ^ x >> 29) >> 11) / 0x1p53 - 0.5;
}

template <class Value>
cl::Buffer upload(const cl::Context& context, const std::vector<Value>& values) {
  return {context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(Value), const_cast<Value*>(values.data())};
}

/// The time of one launch: the median of seven steps, each of five stages.
double seconds_per_launch(const cl::CommandQueue& queue, const auto& launch) {
  std::vector<double> seconds;
  for (int repeat = 0; repeat < 7; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 5; ++i) launch();
    queue.finish();
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / 5);
  }
  std::ranges::sort(seconds);
  return seconds[3];
}

/// Reads `EQUATION ORDER LOG2_CELLS_PER_SIDE [--device CHOICE]`, and prints the rate of the better memory
/// layout. `make(equation, order, bits)` gives the problem, and `measure(problem, device, gpu, interleaved)`
/// a rate.
int run_baseline(std::vector<std::string> arguments, const std::set<std::string>& equations, const auto& make,
                 const auto& measure) try {
  const cl::Device device = take_device(arguments);
  if (arguments.size() != 3 || !equations.contains(arguments[0]))
    throw std::runtime_error("the arguments are EQUATION ORDER LOG2_CELLS_PER_SIDE [--device CHOICE]");
  const int order = std::atoi(arguments[1].c_str()), bits = std::atoi(arguments[2].c_str());
  if (order < 1 || order > 8 || bits < 2 || bits > 7)
    throw std::runtime_error("ORDER goes from 1 to 8, and LOG2_CELLS_PER_SIDE from 2 to 7");

  const auto problem = make(arguments[0], order, bits);
  const bool gpu = is_gpu(device);
  double rate = measure(problem, device, gpu, true);
  if (gpu) rate = std::max(rate, measure(problem, device, gpu, false));
  std::printf("{\"elements\": %zu, \"gdofs_per_second\": %.6g}\n", problem.elements, rate);
  return 0;
} catch (const cl::BuildError& error) {
  std::fprintf(stderr, "%s\n", error.getBuildLog().front().second.c_str());
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
