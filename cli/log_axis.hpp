// An axis of a plot: round numbers that enclose a range.
#pragma once

#include <string>
#include <vector>

namespace opflow::cli {

struct Axis {
  struct Tick {
    double position;
    std::string label;
  };

  /// From 0 at the first tick to 1 at the last.
  double share(double position) const;

  std::vector<Tick> ticks;
};

/// Ticks are 1, 2 or 5 times a power of ten apart, with as many digits as tell them apart.
Axis linear_axis(double low, double high, bool whole_numbers = false);
/// Positions are powers of ten.
Axis logarithmic_axis(double low, double high);

}  // namespace opflow::cli
