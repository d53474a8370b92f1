#include <opflow/io/receivers/resampler.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace opflow {
namespace {

constexpr std::size_t kStencil = 8;
/// By how much a polynomial may amplify the errors of its values. Eight even steps need 7, at their ends.
constexpr double kLargestGain = 16;
/// Relative. A run that ends at a multiple of the interval writes that time.
constexpr double kTimeRounding = 1e-12;

/// Lagrange's.
std::vector<double> weights_at(double time, const std::vector<const Resampler::Sample*>& nodes) {
  std::vector<double> weights(nodes.size(), 1);
  for (std::size_t i = 0; i < nodes.size(); ++i)
    for (const Resampler::Sample* other : nodes)
      if (other != nodes[i]) weights[i] *= (time - other->time) / (nodes[i]->time - other->time);
  return weights;
}

/// The two on either side, and then the nearest. It passes over the end of a tiny step, as may land on an
/// output.
std::vector<const Resampler::Sample*> stencil_for(double time, const std::deque<Resampler::Sample>& window) {
  std::vector<const Resampler::Sample*> left, nodes;
  for (const Resampler::Sample& sample : window) left.push_back(&sample);
  if (left.size() <= 2) return left;
  const auto after = std::find_if(left.begin() + 1, left.end() - 1,
                                  [&](const auto* sample) { return sample->time >= time; });
  nodes = {after[-1], after[0]};
  left.erase(after - 1, after + 1);
  std::ranges::stable_sort(left, {}, [&](const auto* sample) { return std::abs(sample->time - time); });
  for (const Resampler::Sample* candidate : left) {
    nodes.push_back(candidate);
    double gain = 0;
    for (const double weight : weights_at(time, nodes)) gain += std::abs(weight);
    if (!(gain <= kLargestGain)) nodes.pop_back();
    if (nodes.size() == kStencil) break;
  }
  return nodes;
}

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
    const std::vector<const Sample*> nodes = stencil_for(row.time, window_);
    const std::vector<double> weights = weights_at(row.time, nodes);
    for (std::size_t n = 0; n < nodes.size(); ++n)
      for (std::size_t i = 0; i < row.values.size(); ++i) row.values[i] += weights[n] * nodes[n]->values[i];
    write(row);
  }
}

}  // namespace opflow
