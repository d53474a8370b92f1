#include <opflow/solver/time_stencil.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace opflow {
namespace {

/// By how much a polynomial may amplify the errors of its values. Eight even steps need 7, at their ends.
constexpr double kLargestGain = 16;

/// Lagrange's.
std::vector<double> weights_at(double time, std::span<const double> times,
                               const std::vector<std::size_t>& steps) {
  std::vector<double> weights(steps.size(), 1);
  for (std::size_t i = 0; i < steps.size(); ++i)
    for (const std::size_t other : steps)
      if (other != steps[i]) weights[i] *= (time - times[other]) / (times[steps[i]] - times[other]);
  return weights;
}

/// It passes over the end of a tiny step, as may land on an output.
std::vector<std::size_t> steps_around(double time, std::span<const double> times) {
  std::vector<std::size_t> left(times.size());
  std::iota(left.begin(), left.end(), 0);
  if (left.size() <= 2) return left;
  const auto after =
      std::find_if(left.begin() + 1, left.end() - 1, [&](std::size_t i) { return times[i] >= time; });
  std::vector<std::size_t> steps{after[-1], after[0]};
  left.erase(after - 1, after + 1);
  std::ranges::stable_sort(left, {}, [&](std::size_t i) { return std::abs(times[i] - time); });
  for (const std::size_t candidate : left) {
    steps.push_back(candidate);
    double gain = 0;
    for (const double weight : weights_at(time, times, steps)) gain += std::abs(weight);
    if (!(gain <= kLargestGain)) steps.pop_back();
    if (steps.size() == TimeStencil::kSize) break;
  }
  return steps;
}

}  // namespace

TimeStencil::TimeStencil(double time, std::span<const double> times)
    : steps(steps_around(time, times)), weights(weights_at(time, times, steps)) {}

TimeStencil TimeStencil::in_run(double time, std::span<const double> times) {
  const std::size_t after = std::ranges::lower_bound(times, time) - times.begin();
  const std::size_t end = std::min(std::max(after + kSize / 2, kSize), times.size());
  const std::size_t first = end - std::min(end, kWindow);
  TimeStencil stencil(time, times.subspan(first, end - first));
  for (std::size_t& step : stencil.steps) step += first;
  return stencil;
}

std::vector<double> integration_weights_in_run(std::span<const double> times) {
  const double offset = std::sqrt(0.15);  // Of Gauss's three points, which are exact to degree 5.
  std::vector<double> weights(times.size());
  for (std::size_t i = 1; i < times.size(); ++i)
    for (const auto& [point, share] :
         {std::pair(0.5 - offset, 5.0 / 18), std::pair(0.5, 8.0 / 18), std::pair(0.5 + offset, 5.0 / 18)}) {
      const TimeStencil stencil = TimeStencil::in_run(std::lerp(times[i - 1], times[i], point), times);
      for (std::size_t k = 0; k < stencil.steps.size(); ++k)
        weights[stencil.steps[k]] += share * (times[i] - times[i - 1]) * stencil.weights[k];
    }
  return weights;
}

}  // namespace opflow
