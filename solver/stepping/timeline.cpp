#include <opflow/solver/stepping/timeline.hpp>

#include <cmath>
#include <utility>

#include <opflow/solver/stepping/history.hpp>

namespace opflow {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr const char* kOriginTime = "origin time";
constexpr const char* kOriginStep = "origin step";

/// Two times this close are one: a sliver of `scale`, plus rounding.
double slack(double time, double scale) {
  return 1e-9 * scale + 4 * std::numeric_limits<double>::epsilon() * std::abs(time);
}

double intervals_passed(double time, double interval) {
  return std::floor((time + slack(time, 0)) / interval);
}

double end_time(const Until& until) {
  return std::holds_alternative<double>(until) ? std::get<double>(until) : kNever;
}

}  // namespace

Timeline::Timeline(double time, std::int64_t step, Until until, std::vector<std::optional<double>> intervals,
                   const Bound* bound)
    : time_(time),
      previous_time_(time),
      step_(step),
      until_(until),
      intervals_(std::move(intervals)),
      bound_(bound) {}

double Timeline::time_left() const {
  const auto* end = std::get_if<double>(&until_);
  return end && *end > time_ ? *end - time_ : HUGE_VAL;
}

double Timeline::span(double dt) const {
  const auto* steps = std::get_if<Steps>(&until_);
  return steps ? static_cast<double>(steps->count - step_) * dt : time_left();
}

bool Timeline::finished() const {
  const auto* steps = std::get_if<Steps>(&until_);
  return steps ? step_ >= steps->count : time_ + slack(time_, 0) >= end_time(until_);
}

double Timeline::land(double dt, double arrival, double limit, double margin) {
  previous_time_ = std::exchange(time_, arrival + margin >= limit ? limit : arrival);
  ++step_;
  return arrival - margin > limit ? limit - previous_time_ : dt;
}

double Timeline::fixed_time(std::int64_t step, double dt) const {
  return origin_.first + static_cast<double>(step - origin_.second) * dt;
}

void Timeline::find_origin(double dt, Fields& history) {
  origin_ = {recall(history, kOriginTime), std::llround(recall(history, kOriginStep))};
  if (!(std::abs(time_ - fixed_time(step_, dt)) <= slack(time_, dt))) origin_ = {time_, step_};
  history.insert_or_assign(kOriginTime, origin_.first);
  history.insert_or_assign(kOriginStep, static_cast<double>(origin_.second));
}

double Timeline::take_fixed(double dt) {
  const double arrival = fixed_time(step_ + 1, dt);
  return land(dt, arrival, end_time(until_), slack(arrival, dt));
}

double Timeline::take_automatic(double dt, bool exact) {
  if (bound_) dt = (*bound_)(time_, dt);
  double limit = end_time(until_);
  for (const auto& interval : intervals_) {
    const double next = interval ? (intervals_passed(time_, *interval) + 1) * *interval : kNever;
    if (next + slack(next, 0) < limit) limit = next;
  }
  return land(dt, time_ + dt, limit, exact ? 0 : slack(time_ + dt, dt));
}

bool Timeline::is_due(std::size_t observer) const {
  const auto& interval = intervals_[observer];
  return finished() ||
         (interval && intervals_passed(time_, *interval) > intervals_passed(previous_time_, *interval));
}

}  // namespace opflow
