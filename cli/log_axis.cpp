#include <algorithm>
#include <cfloat>
#include <cmath>

#include <fmt/core.h>

#include "log_axis.hpp"

namespace opflow::cli {
namespace {

constexpr double kMostIntervals = 7;

double round_spacing(double least) {
  const double decade = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5})
    if (factor * decade >= least) return factor * decade;
  return 10 * decade;
}

/// Multiples of `spacing`, from the last that is not above `low` to the first that is not below `high`.
std::vector<double> multiples(double low, double high, double spacing) {
  constexpr double kSlack = 1e-6;  // An end that misses a tick by round-off takes no further one.
  const double first = std::floor(low / spacing + kSlack), last = std::ceil(high / spacing - kSlack);
  std::vector<double> positions;
  for (int i = 0; i <= std::max(1.0, last - first); ++i)
    positions.push_back(std::clamp((first + i) * spacing, -DBL_MAX, DBL_MAX));
  return positions;
}

int exponent(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

}  // namespace

// Halves keep differences finite.
double Axis::share(double position) const {
  const double first = ticks.front().position / 2;
  return (position / 2 - first) / (ticks.back().position / 2 - first);
}

Axis linear_axis(double low, double high, bool whole_numbers) {
  constexpr double kFinest = 1e-14, kSmallest = 1e-300;
  const double size = std::max(std::abs(low), std::abs(high));
  if (low == high) {
    const double margin = size == 0 || whole_numbers ? 1 : size / 10;
    low = std::max(low - margin, -DBL_MAX);
    high = std::min(high + margin, DBL_MAX);
  }
  const double spacing = round_spacing(std::max(
      {high / kMostIntervals - low / kMostIntervals, size * kFinest, whole_numbers ? 1 : kSmallest}));
  const std::vector<double> positions = multiples(low, high, spacing);
  const int largest = exponent(std::max(-positions.front(), positions.back())), finest = exponent(spacing);
  const bool is_plain = largest >= -3 && largest <= (whole_numbers ? 8 : 5);
  Axis axis;
  for (const double position : positions)
    axis.ticks.push_back({position, position == 0 ? "0"
                                    : is_plain    ? fmt::format("{:.{}f}", position, std::max(0, -finest))
                                                  : fmt::format("{:.{}e}", position, largest - finest)});
  return axis;
}

Axis logarithmic_axis(double low, double high) {
  Axis axis;
  for (const double power : multiples(low, high, round_spacing(std::max(1.0, (high - low) / kMostIntervals))))
    axis.ticks.push_back({power, power == 0 ? "1" : fmt::format("1e{:.0f}", power)});
  return axis;
}

}  // namespace opflow::cli
