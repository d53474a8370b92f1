// Values between the steps of a run, from the polynomial through the steps around them.
#pragma once

#include <span>
#include <vector>

namespace opflow {

struct TimeStencil {
  /// The most steps in one, and how many are there to choose from.
  static constexpr std::size_t kSize = 8, kWindow = 12;

  /// `times` rise. It takes the two on either side of `time`, and then the nearest.
  TimeStencil(double time, std::span<const double> times);
  /// Chooses from the window that a receiver has, once it knows half a stencil beyond `time`.
  static TimeStencil in_run(double time, std::span<const double> times);

  /// Positions among the times, and their weights.
  std::vector<std::size_t> steps;
  std::vector<double> weights;
};

/// The weights of values at `times` in the integral of those polynomials, from the first time to the last.
std::vector<double> integration_weights_in_run(std::span<const double> times);

}  // namespace opflow
