#include <opflow/io/receivers/resampler.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/base/mapped.hpp>

namespace opflow {
namespace {

constexpr std::size_t kStencil = TimeStencil::kSize;
/// Relative. A run that ends at a multiple of the interval writes that time.
constexpr double kTimeRounding = 1e-12;

}  // namespace

Resampler::Resampler(double every, std::deque<Sample> window)
    : every_(every), window_(std::move(window)), next_(first_unsettled()) {}

std::int64_t Resampler::first_after(double time, double rounding) const {
  const double intervals = time / every_;
  return static_cast<std::int64_t>(std::floor(intervals + rounding * std::max(1.0, std::abs(intervals)))) + 1;
}

std::int64_t Resampler::first_unsettled() const {
  if (window_.size() < kStencil) return first_after(window_.front().time, -kTimeRounding);
  return first_after(window_[window_.size() - kStencil / 2].time, kTimeRounding);
}

void Resampler::add(Sample sample, const Write& write) {
  if (window_.size() == kWindow) window_.pop_front();
  window_.push_back(std::move(sample));
  write_before(first_unsettled(), write);
}

void Resampler::finish(const Write& write) {
  write_before(first_after(window_.back().time, kTimeRounding), write);
}

void Resampler::write_before(std::int64_t end, const Write& write) {
  for (; next_ < end; ++next_) {
    Sample row{next_time(), std::vector<double>(window_.back().values.size())};
    const auto [steps, weights] = TimeStencil(row.time, mapped(window_, &Sample::time));
    for (std::size_t n = 0; n < steps.size(); ++n)
      for (std::size_t i = 0; i < row.values.size(); ++i)
        row.values[i] += weights[n] * window_[steps[n]].values[i];
    write(row);
  }
}

}  // namespace opflow
