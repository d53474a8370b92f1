#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "log_signal.hpp"

namespace opflow::cli {
namespace {

using Spectrum = std::vector<std::complex<double>>;

constexpr double kTurn = 2 * std::numbers::pi;

/// `time` is within the signal.
double value_at(const Signal& signal, double time) {
  const auto after = std::ranges::lower_bound(signal.begin(), signal.end() - 1, time, {}, &Sample::time);
  if (after->time <= time) return after->value;
  const Sample& before = *(after - 1);
  return std::lerp(before.value, after->value, (time - before.time) / (after->time - before.time));
}

/// Of a function of the samples, over time.
auto mean_of(const Signal& signal, const auto& f) {
  auto before = f(signal.front());
  decltype(before) sum = 0;
  for (std::size_t i = 1; i < signal.size(); ++i) {
    const auto after = f(signal[i]);
    sum += (before + after) * (signal[i].time - signal[i - 1].time) / 2.0;
    before = after;
  }
  return sum / (signal.back().time - signal.front().time);
}

/// Over a time from 0 to 1, less the nearest straight line, and times Hann's window. That keeps a drift, the
/// ends and other tones from shifting a peak.
Signal windowed(Signal signal) {
  const double start = signal.front().time, length = signal.back().time - start;
  for (Sample& sample : signal) sample.time = (sample.time - start) / length;
  const auto window = [](double time) { return 1 - std::cos(kTurn * time); };
  const auto inner = [&](const auto& f, const auto& g) {
    return mean_of(signal, [&](Sample s) { return window(s.time) * f(s) * g(s); });
  };
  const auto value = [](Sample s) { return s.value; };
  const auto one = [](Sample) { return 1.0; };
  const double middle = inner([](Sample s) { return s.time; }, one) / inner(one, one);
  const auto ramp = [&](Sample s) { return s.time - middle; };
  const double level = inner(value, one) / inner(one, one), slope = inner(value, ramp) / inner(ramp, ramp);
  for (Sample& sample : signal)
    sample.value = window(sample.time) * (sample.value - level - slope * ramp(sample));
  return signal;
}

/// Cooley and Tukey's, for a power of two.
Spectrum fourier_transform(Spectrum values) {
  const std::size_t half = values.size() / 2;
  if (half == 0) return values;
  Spectrum even(half), odd(half);
  for (std::size_t i = 0; i < half; ++i)
    std::tie(even[i], odd[i]) = std::pair(values[2 * i], values[2 * i + 1]);
  even = fourier_transform(std::move(even));
  odd = fourier_transform(std::move(odd));
  for (std::size_t k = 0; k < half; ++k) {
    const auto turned =
        odd[k] * std::polar(1.0, -kTurn * static_cast<double>(k) / static_cast<double>(2 * half));
    values[k] = even[k] + turned;
    values[k + half] = even[k] - turned;
  }
  return values;
}

/// Trial frequencies for each period in the range. With fewer, a peak between two could lose to a lower one.
constexpr std::size_t kOversampling = 4;

/// The periods of the highest peak of a windowed signal, to within one trial frequency.
double rough_periods(const Signal& signal) {
  const std::size_t count = std::bit_ceil(signal.size());
  Spectrum even(kOversampling * count);
  for (std::size_t i = 0; i < count; ++i)
    even[i] = value_at(signal, static_cast<double>(i) / static_cast<double>(count));
  const Spectrum spectrum = fourier_transform(std::move(even));
  const auto end = spectrum.begin() + static_cast<std::ptrdiff_t>(kOversampling * (signal.size() - 1) / 2);
  const auto peak =
      std::ranges::max_element(spectrum.begin(), end + 1, {}, [](auto z) { return std::norm(z); });
  return static_cast<double>(peak - spectrum.begin()) / kOversampling;
}

}  // namespace

Signal between(const Signal& signal, double from, double to) {
  if (signal.empty()) return {};
  from = std::max(from, signal.front().time);
  to = std::min(to, signal.back().time);
  if (!(from < to)) return {};
  Signal part{{from, value_at(signal, from)}};
  for (const Sample& sample : signal)
    if (sample.time > part.back().time && sample.time < to) part.push_back(sample);
  part.push_back({to, value_at(signal, to)});
  return part;
}

Moments moments(const Signal& signal) {
  const double mean = mean_of(signal, [](Sample s) { return s.value; });
  if (std::isnan(mean)) return {NAN, NAN, NAN, NAN};
  const auto [least, most] = std::ranges::minmax(signal, {}, &Sample::value);
  return {mean, std::sqrt(mean_of(signal, [&](Sample s) { return std::pow(s.value - mean, 2); })),
          least.value, most.value};
}

std::optional<Tone> dominant_tone(const Signal& signal) {
  constexpr double kLeastPeriods = 1.9, kRounding = 1e-13;
  const Signal wave = windowed(signal);
  const auto amplitude = [&](double periods) {
    return 2 * std::abs(mean_of(
                   wave, [&](Sample s) { return s.value * std::polar(1.0, -kTurn * periods * s.time); }));
  };
  // Each pass halves the bracket around the peak.
  double periods = rough_periods(wave), highest = amplitude(periods);
  for (int pass = 1; pass <= 24; ++pass) {
    const double step = std::ldexp(1.0 / kOversampling, -pass);
    for (const double trial : {periods - step, periods + step})
      if (const double height = amplitude(trial); height > highest)
        std::tie(periods, highest) = std::pair(trial, height);
  }
  const Moments all = moments(signal);
  if (!(periods >= kLeastPeriods && highest > kRounding * std::max(-all.least, all.most)))
    return std::nullopt;
  return Tone{periods / (signal.back().time - signal.front().time), highest};
}

}  // namespace opflow::cli
