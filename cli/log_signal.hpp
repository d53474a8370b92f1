// Means and frequencies of a logged value, whose samples need not be evenly spaced in time.
#pragma once

#include <optional>
#include <vector>

namespace opflow::cli {

struct Sample {
  double time, value;
};

/// In order of time, and linear between its samples.
using Signal = std::vector<Sample>;

/// The part in a range, with a sample at each end that cuts it. Of samples at one time it keeps the first.
Signal between(const Signal& signal, double from, double to);

struct Moments {
  double mean;
  /// The root of the mean square of the value less its mean.
  double deviation;
  double least, most;
};

/// By the trapezoidal rule. It needs two samples.
Moments moments(const Signal& signal);

struct Tone {
  /// In periods for each unit of time.
  double frequency;
  double amplitude;
};

/// The strongest oscillation about a straight line. Nothing unless the signal is finite and has about two
/// periods of it.
std::optional<Tone> dominant_tone(const Signal& signal);

}  // namespace opflow::cli
