#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include <opflow/solver/time_stencil.hpp>

namespace opflow {

/// Turns values after each step into values at the multiples of an interval. Each comes from the polynomial
/// through eight steps around it, so it waits for a few later ones.
class Resampler {
 public:
  struct Sample {
    double time;
    std::vector<double> values;
  };
  using Write = std::function<void(const Sample&)>;

  /// The most samples that it remembers. With these, another one continues bit for bit.
  static constexpr std::size_t kWindow = TimeStencil::kWindow;

  /// Continues from the `window` of another, or starts from a single sample.
  Resampler(double every, std::deque<Sample> window);

  const std::deque<Sample>& window() const { return window_; }
  /// All earlier times have been written.
  double next_time() const { return static_cast<double>(next_) * every_; }

  /// Writes the times that need no later sample than this one.
  void add(Sample sample, const Write& write);
  /// Writes the remaining times up to the last sample.
  void finish(const Write& write);

 private:
  /// The first multiple that lies beyond a time, or with `rounding` below 0, at it.
  std::int64_t first_after(double time, double rounding) const;
  std::int64_t first_unsettled() const;
  void write_before(std::int64_t end, const Write& write);

  double every_;
  std::deque<Sample> window_;
  std::int64_t next_;
};

}  // namespace opflow
