#include <opflow/solver/stepping/stability_limit.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/history.hpp>
#include <opflow/solver/stepping/mode_shape.hpp>
#include <opflow/solver/stepping/mode_stability.hpp>

namespace opflow {
namespace {

// In the history.
constexpr const char* kLimitRate = "stability rate";
constexpr const char* kLimitBound = "stability bound";
constexpr const char* kLimitSizes = "stability sizes";
constexpr const char* kLimitResponse = "stability response";
constexpr const char* kReviewStep = "stability step";
constexpr const char* kReviewTime = "stability time";

/// The power method approaches a dense spectrum from within, and may fall short by about this.
constexpr double kMeasuringMargin = 1.06;
/// A review costs two fifths of a step.
constexpr double kStepsBetweenReviews = 32;
constexpr double kMostStepsBetweenReviews = 256;
/// A front may reach worse elements between two reviews. Up to this many times the step of its SpeedBound,
/// the default cfl is still stable there.
constexpr double kLargestGain = 1.6;

}  // namespace

StabilityLimit::StabilityLimit(Dynamics& dynamics, const AutomaticStep* automatic, const Operator& rates,
                               const State& state, const Fields& arguments)
    : dynamics_(dynamics) {
  if (!automatic) return;
  cfl_ = automatic->cfl;
  if (automatic->wave_speed || automatic->diffusivity)
    speed_bound_.emplace(*automatic, rates, state, arguments, is_bound_binding());
}

/// A limiter keeps values positive only at the steps that the bound allows. And where the Jacobian is zero,
/// the user's speed is all there is to go by.
bool StabilityLimit::is_bound_binding() const {
  return dynamics_.captures_shocks() || dynamics_.method().impl().after_stage ||
         dynamics_.jacobian().is_zero();
}

bool StabilityLimit::follows_state() { return !dynamics_.jacobian().varies() || speed_bound_; }

void StabilityLimit::start(State& state, bool has_new_arguments) {
  const Fields& history = StateAccess::history(state);
  const std::size_t entries = dynamics_.packing().size();
  constant_bound_.reset();
  next_bound_.reset();
  is_stale_ = has_new_arguments;
  if (cfl_ && history.contains(kLimitRate) && !has_new_arguments)
    measured_ = {recall(history, kLimitRate),
                 recall(history, kLimitBound),
                 recall_all(history, kLimitSizes, entries),
                 recall_all(history, kLimitResponse, entries),
                 recall(history, kReviewStep),
                 recall(history, kReviewTime)};
  else if (state.step() != reached_)
    measured_.reset();
  else
    is_stale_ = is_stale_ || cfl_;  // The history is gone, so the state has been assigned to.
}

void StabilityLimit::save(Fields& history) const {
  history.insert_or_assign(kLimitRate, measured_->rate);
  history.insert_or_assign(kLimitBound, measured_->bound);
  note_all(history, kLimitSizes, measured_->sizes);
  note_all(history, kLimitResponse, measured_->response);
  history.insert_or_assign(kReviewStep, measured_->step);
  history.insert_or_assign(kReviewTime, measured_->time);
}

double StabilityLimit::speed_bound(const State& state, double time) const {
  if (!has_varying_bound() && !(speed_bound_ && is_bound_binding())) return 0;
  if (constant_bound_) return *constant_bound_;
  const double bound = speed_bound_->at(state, time).total() / dynamics_.method().reach();
  if (!speed_bound_->varies()) constant_bound_ = bound;
  return bound;
}

double StabilityLimit::rate_under(double bound) const {
  const double least = is_bound_binding() ? bound : bound / kLargestGain;
  // A rise is trusted in full. A fall is not, since something else may have set the measurement.
  const double rise = bound - measured_->bound;
  const double share = rise >= 0 ? 1 : std::min(1.0, measured_->rate / measured_->bound);
  return std::max({least, measured_->rate + share * rise, measured_->rate * 0.7});
}

double StabilityLimit::automatic_step(const State& state, double time_left) {
  const double bound = next_bound_ ? *next_bound_ : speed_bound(state, state.time());
  next_bound_.reset();
  if (!std::isfinite(bound))
    throw RunError(moment_of(state),
                   "no step size follows from a wave speed or a diffusivity that is NaN or infinite",
                   "check the state for values such as a negative pressure");
  const double dt = measured_ ? *cfl_ / rate_under(bound) : 0;
  if (!measured_ || (is_review_due(state, dt, Review::IfDue) && has_changed(state, dt))) {
    measure(state, 0, time_left);
    measured_->bound = bound;
  }
  reached_ = state.step() + 1;
  return *cfl_ / rate_under(bound);
}

double StabilityLimit::stable_to_the_end(const State& state, double dt) const {
  if (!speed_bound_ || !speed_bound_->follows_time()) return dt;
  for (;;) {
    const double bound = speed_bound(state, state.time() + dt), there = *cfl_ / rate_under(bound);
    if (there >= dt || std::isnan(bound)) return dt;
    if (there > dt / 2) return there;
    dt /= 2;
  }
}

double StabilityLimit::step_after(const State& next) {
  next_bound_ = speed_bound(next, next.time());
  return std::isfinite(*next_bound_) ? *cfl_ / rate_under(*next_bound_) : NAN;
}

void StabilityLimit::guard(const State& state, double dt, double time_left, Review review) {
  if (!measured_ || (is_review_due(state, dt, review) && has_changed(state, dt)))
    measure(state, dt, time_left);
  reached_ = state.step() + (review == Review::IfDue ? 1 : 0);
}

bool StabilityLimit::is_review_due(const State& state, double dt, Review review) {
  if (std::exchange(is_stale_, false)) return true;
  if (!dynamics_.jacobian().varies()) return false;
  // Beside a limiter, the Jacobian of a state near its bounds has brief spikes that do no harm.
  if (!cfl_ && dynamics_.method().impl().after_stage && dynamics_.jacobian().depends_on_state()) return false;
  if (review == Review::Now) return true;
  if (dynamics_.jacobian().depends_on_time() &&
      dynamics_.signals(state).change_between(measured_->time, state.time()))
    return true;
  const auto step = static_cast<double>(state.step());
  double interval = kStepsBetweenReviews;
  // Without a bound that varies, only reviews follow the state, which changes fastest at the start.
  if (cfl_) interval = has_varying_bound() ? 2 * interval : std::clamp(step / 4, 4.0, interval);
  // A given step that is far below the limit can wait longer.
  if (!cfl_) interval = std::clamp(interval / (2 * measured_->rate * dt), interval, kMostStepsBetweenReviews);
  return step >= measured_->step + (review == Review::AtTheEnd ? interval / 2 : interval);
}

bool StabilityLimit::has_changed(const State& state, double dt) {
  measured_->step = static_cast<double>(state.step());
  measured_->time = state.time();
  const std::vector<double> response = dynamics_.jacobian().response(state, measured_->sizes);
  double rise = 0;
  for (std::size_t i = 0; i < response.size(); ++i)
    if (response[i] > 0) rise = std::max(rise, response[i] / measured_->response[i]);
  const double room = cfl_ ? 1 / *cfl_ : 1 / (measured_->rate * dt);
  return rise > std::clamp(std::sqrt(room), has_varying_bound() ? 1.2 : 1.05, 4.0) || (cfl_ && rise < 0.7);
}

/// A method reaches less far in some directions, so a slightly slower mode may be the one that limits it.
Mode StabilityLimit::limiting_mode(const State& state, double slow) const {
  const Method& method = dynamics_.method();
  if (method.order() < 3) return dynamics_.jacobian().fastest_mode(state, slow);
  return dynamics_.jacobian().fastest_mode(
      state, slow, [&](std::complex<double> rate) { return 1 / reach_towards(method, rate); });
}

void StabilityLimit::measure(const State& state, double dt, double time_left) {
  const Jacobian& jacobian = dynamics_.jacobian();
  const double safe =
      dt > 0 ? 0.5 * std::min(dynamics_.method().reach(), reach_towards(dynamics_.method(), {0, 1})) / dt : 0;
  const Mode mode = limiting_mode(state, safe);
  if (!measured_) refuse_growing_scheme(dynamics_, state, mode, time_left);

  // A filter, implicit terms or small steps of fast fields can make a longer step stable, so it is tried.
  const double rate = limiting_rate(dynamics_.method(), mode),
               step = dt > 0 ? dt : *cfl_ / (kMeasuringMargin * rate);
  // A step of a multistep method does less, and its unstable root starts from little.
  const int steps = (step * rate > 1.5 ? 16 : 64) *
                    (dynamics_.method().impl().memory > 0 && !dynamics_.method().impl().is_multirate ? 5 : 1);
  if (step * rate > (dt > 0 ? 1 / kMeasuringMargin : 1) && amplifies(dynamics_, state, mode, step, steps))
    refuse(state, mode, step);
  // Rounded up to a coarse scale, so that devices and numbers of ranks agree on it.
  const double rounded = std::exp2(std::ceil(32 * std::log2(kMeasuringMargin * rate)) / 32);
  measured_ = {
      rounded,     0, mode.sizes, jacobian.response(state, mode.sizes), static_cast<double>(state.step()),
      state.time()};
}

void StabilityLimit::refuse(const State& state, const Mode& mode, double dt) {
  const StepLimit limit = describe(state, mode);
  throw RunError(
      moment_of(state),
      fmt::format("a step of {:g} is unstable: the stability limit of '{}' is about {:.3g}, and is set by {}",
                  dt, dynamics_.method().name(), std::min(limit.step, 0.97 * dt), limit.cause),
      cfl_ ? "give a cfl below 1" : "give a shorter step, or none, for an automatic one");
}

StepLimit StabilityLimit::describe(const State& state, const Mode& mode) {
  if (mode.rate == 0.0) return {HUGE_VAL, "nothing"};
  std::string terms = "the derivative terms";
  double step = 1 / limiting_rate(dynamics_.method(), mode);
  if (std::abs(dynamics_.jacobian(Terms::Sources).fastest_mode(state).rate) > std::abs(mode.rate) / 2) {
    terms = "the sources";
    if (mode.is_isolated) step = reach_towards(dynamics_.method(), mode.rate) / std::abs(mode.rate);
  } else if (speed_bound_) {
    const auto [transport, diffusion] = speed_bound_->at(state, state.time());
    if (const double bound = transport + diffusion; bound > std::abs(mode.rate) / 2)
      terms = transport > diffusion ? "the waves" : "the diffusion";
  }
  return {step, fmt::format("{} of the field '{}' near {}", terms, dynamics_.packing().field_of(mode.entry),
                            peak_of(holding(state, mode.shape), mode.entry))};
}

StepLimit StabilityLimit::explain(const State& state) {
  return describe(state, dynamics_.method().impl().is_stable_at_any_step() ? Mode() : limiting_mode(state));
}

}  // namespace opflow
